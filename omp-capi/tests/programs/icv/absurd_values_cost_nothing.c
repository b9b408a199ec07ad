// threads: 1000000
// env: OMP_PLACES={0}:2000000000 OMP_PROC_BIND=close
// env: OMP_PLACES={0:2000000000} GOMP_CPU_AFFINITY=0-2000000000
// env: OMP_PLACES={0}:2000000000:0 OMP_NUM_TEAMS=2000000000000 OMP_STACKSIZE=99999999999G
#include "process.h"

int main(void) {
  CHECK_AT_MOST(omp_get_max_threads(), omp_get_num_procs());
  CHECK_AT_MOST(omp_get_num_places(), omp_get_num_procs());
  check_region(2);
  CHECK_AT_MOST(status_field("VmHWM:"), 32 << 10);
}
