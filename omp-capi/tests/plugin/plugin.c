// A library that runs regions while the dynamic loader, which holds its lock, opens and closes it.
#include "../programs/process.h"

__attribute__((constructor, destructor)) static void run_regions(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
  check_region(3);
}
