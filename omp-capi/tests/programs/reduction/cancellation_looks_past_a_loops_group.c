// compilers: gcc
// env: OMP_CANCELLATION=true
#include "check.h"

int main(void) {
  int sum = 0, late = 0;
#pragma omp parallel
#pragma omp taskgroup
  {
#pragma omp task if (0)
    {
#pragma omp cancel taskgroup
    }
#pragma omp for reduction(task, + : sum)
    for (int i = 0; i < 10; i++) {
      sum++;
#pragma omp task
      bump(&late);
    }
  }
  CHECK(sum == 10 && late == 0);
}
