// threads: 2 3 20
// The child of a fork inside a region gets full teams, and waits for none of the threads that it has lost.
#include "process.h"

enum { PAST_THE_REGION = 7 };

static void child(void) { check_region(3); }

static void children_get_full_teams(void) {
#pragma omp parallel
  {
    if (omp_get_thread_num() < 2) CHECK_EQ(in_child(child), 0);
#pragma omp single
    for (int i = 0; i < 4; i++) {
#pragma omp task
      CHECK_EQ(in_child(child), 0);
    }
  }
}

// A primary thread goes on after the region. A worker has nowhere to go, so its process ends.
static void child_reaches_the_end(int forker, int from_task) {
  pid_t child = -1;
  int tasks = 0;
#pragma omp parallel
  {
#pragma omp task shared(tasks)
    bump(&tasks);
    if (omp_get_thread_num() == forker) {
#pragma omp task if (0) shared(child)
      if (from_task) child = fork();
      if (!from_task) child = fork();
    }
#pragma omp taskwait
#pragma omp barrier
#pragma omp for schedule(dynamic) ordered
    for (int i = 0; i < 50; i++) {
#pragma omp ordered
      bump(&tasks);
    }
    int own = 0;
#pragma omp task shared(own)
    own = 1;
#pragma omp taskwait
    CHECK_EQ(own, 1);
  }
  if (child == 0) check_region(4), exit(PAST_THE_REGION);
  CHECK_EQ(status_of(child), forker == 0 ? PAST_THE_REGION : 0);
  CHECK_EQ(tasks, omp_get_max_threads() + 50);
}

int main(void) {
  children_get_full_teams();
  for (int forker = 0; forker < 2; forker++)
    for (int from_task = 0; from_task < 2; from_task++) child_reaches_the_end(forker, from_task);
}
