// threads: 1
// env: OMP_PROC_BIND=false
// env: OMP_PROC_BIND=spread OMP_PLACES=threads
// libgomp reads the mask as it is loaded, and libomp at its first use.
#include "masks.h"

static void report_default_team(void) { exit(omp_get_max_threads() < 255 ? omp_get_max_threads() : 255); }

int main(void) {
  unsetenv("OMP_NUM_THREADS");
  int all = count_of(own_mask()), full = in_child(report_default_team), size = 0, outside = 0;
  cpu_set_t one = pin();
#ifdef __clang__
  all = full = 1;
#endif
  int binds = omp_get_proc_bind() != omp_proc_bind_false, promised = omp_get_max_threads();
  CHECK_EQ(promised < 255 ? promised : 255, full);
  CHECK_EQ(omp_get_num_procs(), binds ? all : 1);
#pragma omp parallel reduction(+ : size, outside)
  size++, outside += !has_mask(one);
  CHECK_EQ(size, promised);
  CHECK_EQ(outside > 0, binds && all > 1);
}
