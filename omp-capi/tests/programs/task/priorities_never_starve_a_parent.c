// threads: 1 2 7
// env: OMP_MAX_TASK_PRIORITY=9
// Every thread waits for a child of low priority, while urgent tasks that it may not run keep coming.
#include "check.h"

static int parents_done;

static void urgent(int parents) {
  if (peek(&parents_done) == parents) return;
#pragma omp task priority(9)
  urgent(parents);
}

int main(void) {
#pragma omp parallel
  {
    int parents = omp_get_num_threads();
#pragma omp task if (0)
    urgent(parents);
#pragma omp task if (0)
    {
      int children = 0;
      for (int i = 0; i < 100; i++) {
#pragma omp task priority(i % 2) shared(children) depend(inout : children)
        children++;
      }
#pragma omp taskwait
      CHECK_EQ(children, 100);
      bump(&parents_done);
    }
  }
}
