// With the strict modifier every task but the last has exactly the grain size.
#include "check.h"

int main(void) {
#pragma omp parallel
#pragma omp single
  {
    int position = 0, tasks = 0;
#pragma omp taskloop grainsize(strict : 10) firstprivate(position) shared(tasks)
    for (int i = 0; i < 103; i++) {
      if (position == 0) bump(&tasks);
      CHECK_EQ(position++, i % 10);
    }
    CHECK_EQ(tasks, 11);
  }
}
