// After a barrier each thread sees all that the others and their tasks did before it, even if they had to sleep.
// For a debugger a large team uses its tree, however few CPUs there are.
// env: OMP_WAIT_POLICY=passive
// env:
// env: OMP_DEBUG=enabled
#include "check.h"

static int phase[2][MAX_TEAM], tasks[2];

int main(void) {
#pragma omp parallel
  {
    int me = omp_get_thread_num(), size = omp_get_num_threads();
    for (int round = 1; round <= 100; round++) {
      if (round % 25 == 0 && me == round % size) usleep(3000);
      phase[round % 2][me] = round;
#pragma omp barrier
      for (int other = 0; other < size; other++) CHECK_EQ(phase[round % 2][other], round);
    }
    for (int round = 0; round < 40; round++) {
      if (me == round % size) {
#pragma omp task
        {
          sched_yield();
#pragma omp task
          tasks[round % 2] = round;
        }
      }
#pragma omp barrier
      CHECK_EQ(tasks[round % 2], round);
    }
  }
}
