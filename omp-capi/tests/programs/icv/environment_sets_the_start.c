// The common variables give the first values, and a list of team sizes gives one for each level.
// threads: 3,2,4
// env: OMP_SCHEDULE=guided,7 OMP_MAX_ACTIVE_LEVELS=2 OMP_THREAD_LIMIT=9 OMP_MAX_TASK_PRIORITY=5 OMP_STACKSIZE=40M
#include "check.h"

__attribute__((noinline)) static void use_a_deep_stack(void) {
  volatile char block[30 << 20];
  for (int at = sizeof block - 1; at >= 0; at -= 4096) block[at] = 1;
}

int main(void) {
  omp_sched_t kind;
  int chunk, leaves = 0;
  omp_get_schedule(&kind, &chunk);
  CHECK((kind & ~omp_sched_monotonic) == omp_sched_guided && chunk == 7);
  CHECK(omp_get_max_active_levels() == 2 && omp_get_thread_limit() == 9 && omp_get_max_task_priority() == 5);
#pragma omp parallel
  {
    CHECK(omp_get_num_threads() == 3 && omp_get_max_threads() == 2);
    if (omp_get_thread_num() == 1) use_a_deep_stack();
#pragma omp parallel
    {
      CHECK(omp_get_num_threads() == 2 && omp_get_max_threads() == 4);
#pragma omp parallel
      bump(&leaves);
    }
  }
  CHECK_EQ(leaves, 6);
#pragma omp parallel num_threads(20)
  CHECK_EQ(omp_get_num_threads(), 9);
}
