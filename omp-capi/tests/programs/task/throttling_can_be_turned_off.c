// env: KMP_ENABLE_TASK_THROTTLING=false
// threads: 1 3
#include "check.h"

int main(void) {
  int all_created = 0, runs = 0;
#pragma omp parallel
#pragma omp single
  {
    for (int i = 0; i < 5000; i++) {
#pragma omp task
      await(&all_created, 1), bump(&runs);
#pragma omp task depend(inout : runs)
      await(&all_created, 1), bump(&runs);
    }
    bump(&all_created);
  }
  CHECK_EQ(runs, 10000);
}
