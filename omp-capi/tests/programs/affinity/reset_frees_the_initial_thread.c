// flags: -D_GNU_SOURCE
// env: KMP_AFFINITY=reset,granularity=fine,compact
// threads: 2 3
#include "check.h"

static int allowed_cpus(void) {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return CPU_COUNT(&mask);
}

int main(void) {
  int at_first = allowed_cpus();
  for (int round = 0; round < 3; round++) {
#pragma omp parallel
    CHECK_EQ(allowed_cpus(), 1);
    CHECK_EQ(allowed_cpus(), at_first);
  }
}
