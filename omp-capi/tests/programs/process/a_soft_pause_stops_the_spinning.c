// threads: 2
// env: OMP_WAIT_POLICY=active OMP_MAX_ACTIVE_LEVELS=2
#include <time.h>

#include "process.h"

static long cpu_milliseconds(void) { return clock() / (CLOCKS_PER_SEC / 1000); }

int main(void) {
  for (int round = 0; round < 2; round++) {
#pragma omp parallel
    check_region(2);
    CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
    CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
    long before = cpu_milliseconds();
    usleep(200 * 1000);
    CHECK_AT_MOST(cpu_milliseconds() - before, 10);
  }
  CHECK_EQ(omp_pause_resource_all(omp_pause_hard), 0);
  check_region(2);
}
