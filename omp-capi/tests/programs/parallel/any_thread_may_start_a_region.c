// Threads that the runtime did not make open regions at the same time, and then end.
#include "check.h"
#include <pthread.h>

static int entered;

static void *run(void *argument) {
  int size = (int)(intptr_t)argument;
  CHECK(omp_get_thread_num() == 0 && omp_get_num_threads() == 1 && omp_get_level() == 0);
  omp_set_num_threads(size);
  for (int round = 0; round < 5; round++) {
    int sum = 0, tasks = 0;
#pragma omp parallel
    {
      CHECK_EQ(omp_get_num_threads(), size);
      CHECK_EQ(omp_get_level(), 1);
#pragma omp for schedule(dynamic) reduction(+ : sum)
      for (int i = 1; i <= 100; i++) sum += i;
#pragma omp task
      bump(&tasks);
#pragma omp critical
      bump_unprotected(&entered);
    }
    CHECK(sum == 5050 && tasks == size);
  }
  return NULL;
}

static void run_threads(int count) {
  pthread_t threads[4];
  for (intptr_t i = 0; i < count; i++) CHECK_EQ(pthread_create(&threads[i], NULL, run, (void *)(i + 1)), 0);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

int main(void) {
  // The first thread to use the runtime is not the main one, and ends early.
  for (int wave = 0; wave < 4; wave++) run_threads(4);
#pragma omp parallel
#pragma omp single
  run_threads(2);
  CHECK_EQ(omp_get_max_threads(), atoi(getenv("OMP_NUM_THREADS")));
  CHECK_EQ(entered, 5 * (4 * 10 + 3));
}
