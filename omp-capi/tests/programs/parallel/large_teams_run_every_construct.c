// threads: 257 1030
#include "check.h"

int main(void) {
  for (int threads = omp_get_max_threads(); threads > 8; threads = threads / 4 + 1) {
    int sum = 0, arrived = 0, next = 0, tasks = 0;
#pragma omp parallel num_threads(threads) reduction(+ : sum)
    {
      bump(&arrived);
#pragma omp barrier
      CHECK_EQ(peek(&arrived), threads);
#pragma omp for schedule(nonmonotonic : dynamic) nowait
      for (int i = 0; i < 3000; i++) sum++;
#pragma omp for ordered schedule(static, 1)
      for (int i = 0; i < threads + 1; i++) {
#pragma omp ordered
        CHECK_EQ(next++, i);
      }
      int value;
#pragma omp single copyprivate(value)
      value = threads;
#pragma omp task shared(tasks) firstprivate(value)
      if (value == threads) bump(&tasks);
    }
    CHECK_EQ(sum, 3000);
    CHECK_EQ(tasks, threads);
  }
}
