// What the tests of CPU masks share.
#pragma once
#include "process.h"

static inline cpu_set_t own_mask(void) {
  cpu_set_t mask;
  CHECK_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  return mask;
}

static inline int count_of(cpu_set_t mask) { return CPU_COUNT(&mask); }

static inline int has_mask(cpu_set_t expected) {
  cpu_set_t mask = own_mask();
  return CPU_EQUAL(&mask, &expected);
}

// Pins the calling thread to the last CPU of its mask, and returns the new mask.
static inline cpu_set_t pin(void) {
  cpu_set_t mask = own_mask();
  for (int cpu = 0; CPU_COUNT(&mask) > 1; cpu++) CPU_CLR(cpu, &mask);
  CHECK_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
  return mask;
}

static inline void on_a_side_thread(void *(*body)(void *)) { pthread_join(start_thread(body, NULL), NULL); }
