// The thread that has run out of chunks in a cancelled loop then has the long ones.
// threads: 2 7 12 64
// env: OMP_CANCELLATION=true
#include "meeting.h"

int main(void) {
  int threads = omp_get_max_threads(), items = 64 * threads;
  for (int owner = 0; owner < threads; owner += 1 + threads / 4) {
    struct meeting meeting = {2};
    int cancelled = 0, left = 0;
#pragma omp parallel
    {
      if (omp_get_thread_num() != owner) sleep_until(&cancelled, 1);
#pragma omp for schedule(dynamic)
      for (int i = 0; i < items; i++)
        if (omp_get_thread_num() == owner && ++left == items / 2) {
          bump(&cancelled);
#pragma omp cancel for
        }
#pragma omp for schedule(dynamic)
      for (int i = 0; i < items; i++)
        if (i == 64 * owner + 1 || i == 64 * owner + 2) attend(&meeting);
    }
    CHECK_EQ(meeting.arrived, 2);
  }
}
