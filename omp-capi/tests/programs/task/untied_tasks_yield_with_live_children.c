// More untied tasks than threads poll until all have started. Each has children that outlast its yields.
// compilers: clang
// threads: 2 3 7
#include "check.h"

enum { TASKS = 24, CHILDREN = 4 };

int main(void) {
  for (int round = 0; round < 20; round++) {
    int started = 0, children[TASKS] = {0}, grandchildren = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskgroup
      for (int i = 0; i < TASKS; i++) {
#pragma omp task untied
        {
          for (int child = 0; child < CHILDREN; child++) {
#pragma omp task untied firstprivate(child)
            {
              while (child == 0 && peek(&started) < TASKS) {
#pragma omp taskyield
              }
#pragma omp task
              bump(&grandchildren);
              bump(&children[i]);
            }
          }
          bump(&started);
          while (peek(&started) < TASKS) {
#pragma omp taskyield
          }
#pragma omp taskwait
          CHECK_EQ(peek(&children[i]), CHILDREN);
        }
      }
      CHECK_EQ(grandchildren, TASKS * CHILDREN);
    }
  }
}
