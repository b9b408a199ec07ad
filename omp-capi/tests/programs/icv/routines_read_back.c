// What a routine sets, its partner reads; and the timer moves forward.
// threads: 3
#include "check.h"

int main(void) {
  CHECK(!omp_get_dynamic() && !omp_get_cancellation() && omp_get_max_task_priority() == 0);
  CHECK(omp_get_num_procs() >= 1 && omp_get_thread_limit() >= MAX_TEAM);
  omp_set_dynamic(1);
  CHECK(omp_get_dynamic());
#pragma omp parallel
  CHECK(omp_get_num_threads() <= 3 && omp_get_dynamic());
  omp_set_dynamic(0);
  CHECK(!omp_get_dynamic());

  omp_set_max_active_levels(0);
#pragma omp parallel
  CHECK_EQ(omp_get_num_threads(), 1);
  omp_set_max_active_levels(INT_MAX);
  CHECK_EQ(omp_get_max_active_levels(), omp_get_supported_active_levels());
  omp_set_nested(0);
  CHECK(omp_get_max_active_levels() == 1 && !omp_get_nested());
  omp_set_nested(1);
  CHECK(omp_get_max_active_levels() > 1 && omp_get_nested());

  omp_sched_t kind;
  int chunk;
  omp_set_schedule(omp_sched_dynamic | omp_sched_monotonic, -4);
  omp_get_schedule(&kind, &chunk);
  CHECK(kind == (omp_sched_dynamic | omp_sched_monotonic) && chunk == 1);
  omp_set_schedule(omp_sched_auto, 0);
  omp_get_schedule(&kind, &chunk);
  CHECK_EQ(kind, omp_sched_auto);

  double start = omp_get_wtime();
  usleep(2000);
  CHECK(omp_get_wtime() - start >= 0.0019 && omp_get_wtime() - start < 60);
  CHECK(omp_get_wtick() > 0 && omp_get_wtick() <= 0.01);
}
