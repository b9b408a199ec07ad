// env: OMP_CANCELLATION=true
#include "check.h"

enum { N = 500 };
static int runs[N];

static void ordinary_loop(void) {
#pragma omp for schedule(runtime)
  for (int i = 0; i < N; i++) bump(&runs[i]);
#pragma omp single
  CHECK_ALL(runs, N, 1);
}

static void after_cancelled_constructs(int at) {
#pragma omp parallel
  {
#pragma omp for schedule(runtime)
    for (int i = 0; i < N; i++) {
#pragma omp cancel for if (i == at)
#pragma omp cancellation point for
    }
    ordinary_loop();
#pragma omp sections
    {
#pragma omp section
      {
#pragma omp cancel sections
      }
#pragma omp section
      sched_yield();
#pragma omp section
      sched_yield();
    }
    ordinary_loop();
  }
}

static void after_a_cancelled_region(int at) {
#pragma omp parallel
  {
#pragma omp cancel parallel if (omp_get_thread_num() == at % omp_get_num_threads())
#pragma omp for schedule(runtime)
    for (int i = 0; i < N; i++) peek(&runs[i]);
  }
#pragma omp parallel
  ordinary_loop();
}

int main(void) {
  omp_sched_t kinds[] = {omp_sched_static, omp_sched_dynamic, omp_sched_dynamic | omp_sched_monotonic, omp_sched_guided};
  for (int kind = 0; kind < LENGTH(kinds); kind++)
    for (int at = 0; at < N; at += 166) {
      omp_set_schedule(kinds[kind], 1 + at % 3);
      after_cancelled_constructs(at);
      after_a_cancelled_region(at);
    }
}
