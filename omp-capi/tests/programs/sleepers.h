// Asks the kernel whether a team's threads sleep.
#pragma once
#include <sys/syscall.h>

#include "meeting.h"

static int thread_ids[MAX_TEAM], announced;

// Each waiter calls this right before its wait.
static inline void announce(void) {
  thread_ids[omp_get_thread_num()] = syscall(SYS_gettid);
  bump(&announced);
}

static inline int is_asleep(int id) {
  char text[512];
  snprintf(text, sizeof text, "/proc/self/task/%d/stat", id);
  FILE *file = fopen(text, "r");
  CHECK(file && fgets(text, sizeof text, file));
  fclose(file);
  return strrchr(text, ')')[2] == 'S';
}

// Returns once it has seen each of the team's other threads asleep.
static inline void await_sleepers(void) {
  int threads = omp_get_num_threads();
  sleep_until(&announced, threads - 1);
  time_t start = time(NULL);
  for (int num = 0; num < threads; num++)
    while (num != omp_get_thread_num() && !is_asleep(thread_ids[num])) {
      if (time(NULL) - start > WATCHDOG_SECONDS) FAIL("%s: thread %d never sleeps", scene, num);
      usleep(500);
    }
  announced = 0;
}
