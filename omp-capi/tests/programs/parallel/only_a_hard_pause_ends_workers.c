// threads: 3
#include "check.h"

static int kept;
#pragma omp threadprivate(kept)

static int sum_and_mark(void) {
  int sum = 0;
#pragma omp parallel reduction(+ : sum)
  sum += kept, kept = 1;
  return sum;
}

int main(void) {
  sum_and_mark();
  CHECK_EQ(omp_pause_resource(omp_pause_soft, omp_get_initial_device()), 0);
  CHECK_EQ(sum_and_mark(), 3);
  CHECK_EQ(omp_pause_resource_all(omp_pause_hard), 0);
  CHECK_EQ(sum_and_mark(), 1);
  CHECK(omp_pause_resource(omp_pause_hard, 7) != 0);
#pragma omp parallel
  CHECK(omp_pause_resource_all(omp_pause_hard) != 0);
}
