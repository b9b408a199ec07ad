// Which thread gets which iteration, as far as the specification fixes it.
#include "check.h"

enum { N = 500 };
static int owner[N];

#define RECORD(monotonic, ...) \
  PRAGMA(omp parallel) { \
    int previous = -1; \
    PRAGMA(omp for schedule(__VA_ARGS__)) \
    for (int i = 0; i < N; i++) { \
      CHECK(!monotonic || i > previous); \
      owner[previous = i] = omp_get_thread_num(); \
      if (i % 37 == 0) sched_yield(); \
    } \
  }

static void check_round_robin(int chunk) {
  for (int i = 0; i < N; i++) CHECK_EQ(owner[i], i / chunk % omp_get_max_threads());
}

static void check_blocks(void) {
  for (int i = 1; i < N; i++) CHECK(owner[i] == owner[i - 1] || owner[i] == owner[i - 1] + 1);
  CHECK(owner[0] == 0 && owner[N - 1] >= omp_get_max_threads() / 2);
}

static void check_whole_chunks(int chunk) {
  for (int i = 0; i < N; i++) CHECK_EQ(owner[i], owner[i - i % chunk]);
}

static void check_runs_are_at_least(int chunk) {
  for (int i = 1, start = 0; i < N; i++)
    if (owner[i] != owner[start]) {
      CHECK(i - start >= chunk);
      start = i;
    }
}

int main(void) {
  RECORD(1, static) check_blocks();
  RECORD(1, static, 1) check_round_robin(1);
  RECORD(1, static, 7) check_round_robin(7);
  RECORD(0, dynamic, 7) check_whole_chunks(7);
  RECORD(1, monotonic : dynamic, 3) check_whole_chunks(3);
  RECORD(1, monotonic : guided, 9) check_runs_are_at_least(9);
  omp_set_schedule(omp_sched_static, 0);
  RECORD(1, runtime) check_blocks();
  omp_set_schedule(omp_sched_static, 4);
  RECORD(1, runtime) check_round_robin(4);
  omp_set_schedule(omp_sched_dynamic | omp_sched_monotonic, 6);
  RECORD(1, runtime) check_whole_chunks(6);
  omp_set_schedule(omp_sched_guided, 11);
  RECORD(1, monotonic : runtime) check_runs_are_at_least(11);
}
