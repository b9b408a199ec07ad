// threads: 3
// OpenMP forbids it. The process still must not hang.
#include "process.h"

static void leave_as(int num) {
#pragma omp parallel
  {
#pragma omp barrier
    if (omp_get_thread_num() == num) pthread_exit(NULL);
  }
}

static void worker_leaves(void) { leave_as(1); }
static void *primary_leaves(void *unused) { return leave_as(0), unused; }

int main(void) {
  CHECK_EQ(in_child(worker_leaves), 1);
  pthread_join(start_thread(primary_leaves, NULL), NULL);
  check_region(3);
}
