// Successive regions of any size number their threads from zero, and publish writes at both ends.
#include "check.h"
#include <pthread.h>

static void region_of(int size) {
  int seen[MAX_TEAM] = {0}, before = size;
  pthread_t caller = pthread_self();
#pragma omp parallel num_threads(size)
  {
    CHECK_EQ(omp_get_num_threads(), before);
    CHECK_EQ(omp_in_parallel(), size > 1);
    CHECK_EQ(pthread_equal(caller, pthread_self()) != 0, omp_get_thread_num() == 0);
    seen[omp_get_thread_num()]++;
  }
  CHECK_ALL(seen, size, 1);
  CHECK(omp_get_thread_num() == 0 && omp_get_num_threads() == 1 && !omp_in_parallel());
}

int main(void) {
  int threads = atoi(getenv("OMP_NUM_THREADS"));
  uint64_t seed = 1;
  for (int round = 0; round < 30; round++) {
    region_of(1 + draw(&seed, threads));
    // A clause holds for one region only, even one that is serialized.
#pragma omp parallel num_threads(5) if (round % 2)
    CHECK_EQ(omp_get_num_threads(), round % 2 ? 5 : 1);
    int arrived = 0;
#pragma omp parallel
    {
      bump(&arrived);
      await(&arrived, threads); // The threads really run at the same time.
    }
    CHECK_EQ(arrived, threads);
  }
}
