// threads: 6
// env: OMP_MAX_ACTIVE_LEVELS=3
// Nested teams, leagues, and teams under serialized regions, all of changing size.
#include "process.h"

static void under_serialized_regions(int depth, int threads) {
  if (depth == 0) return check_region(threads);
#pragma omp parallel num_threads(1)
  under_serialized_regions(depth - 1, threads);
}

int main(void) {
  for (int round = 0; round < 200; round++) {
    int outer = 1 + round % 4;
#pragma omp parallel num_threads(outer)
    check_region(omp_get_thread_num() == round % 3 ? 1 + round % 7 : 2);
#pragma omp teams num_teams(outer)
#pragma omp parallel
    sched_yield();
    under_serialized_regions(round % 20, 6);
  }
  // The outermost team keeps five workers, and the nested ones need nine at once.
  CHECK_AT_MOST(status_field("Threads:"), 1 + 5 + 9 + 4);
}
