// threads: 2
// env: OMP_MAX_ACTIVE_LEVELS=2
#include "process.h"

static void *other_user(void *unused) { return check_region(5), unused; }

int main(void) {
  pthread_t threads[20];
#pragma omp parallel num_threads(20)
  threads[omp_get_thread_num()] = pthread_self();
  for (int size = 1; size < 20; size += 3) {
#pragma omp parallel num_threads(size)
    check_region(2);
    pthread_join(start_thread(other_user, NULL), NULL);
#pragma omp parallel num_threads(20)
    CHECK(pthread_equal(threads[omp_get_thread_num()], pthread_self()));
  }
}
