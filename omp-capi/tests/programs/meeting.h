// Stands in for long work: each item lasts until a given number have started, which takes a thread for each.
#pragma once
#include <time.h>

#include "check.h"

enum { WATCHDOG_SECONDS = 40 };

// Says which case has failed.
static char scene[100];

static inline void sleep_until(const int *counter, int at_least) {
  for (time_t start = time(NULL); peek(counter) < at_least; usleep(200))
    if (time(NULL) - start > WATCHDOG_SECONDS) FAIL("%s: only %d of %d came", scene, peek(counter), at_least);
}

struct meeting {
  int size, arrived, present[MAX_TEAM];
};

static inline void attend(struct meeting *meeting) {
  CHECK_EQ(bump(&meeting->present[omp_get_thread_num()]), 0);
  bump(&meeting->arrived);
  sleep_until(&meeting->arrived, meeting->size);
}
