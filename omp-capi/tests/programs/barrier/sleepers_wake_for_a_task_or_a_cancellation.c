// After many barriers with no task, a large team on few CPUs sleeps on one futex, which no push looks at.
// threads: 3 9 64
// env: OMP_CANCELLATION=true
// env: OMP_CANCELLATION=true OMP_WAIT_POLICY=passive
#include "sleepers.h"

int main(void) {
  for (int round = 0; round < 3; round++) {
    struct meeting meeting = {omp_get_max_threads()};
#pragma omp parallel
    {
      for (int step = 1; step <= 40; step++) {
        if (step % 20 == 0 && omp_get_thread_num() != round) announce();
        if (step % 20 == 0 && omp_get_thread_num() == round) {
          await_sleepers();
#pragma omp cancel parallel if (step == 40)
          for (int i = 0; i < meeting.size; i++) {
#pragma omp task shared(meeting)
            attend(&meeting);
          }
        }
#pragma omp barrier
      }
      FAIL("thread %d has passed a cancelled barrier", omp_get_thread_num());
    }
    CHECK_EQ(meeting.arrived, meeting.size);
  }
}
