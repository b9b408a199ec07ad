// The grandchildren need a thread each, and the first waiter has fallen asleep by the time that it may run one.
// threads: 2
#include "meeting.h"

static void grandchildren(struct meeting *meeting) {
  for (int i = 0; i < 2; i++) {
#pragma omp task
    attend(meeting);
  }
  usleep(20000);
}

int main(void) {
  for (int has_group = 0; has_group < 2; has_group++) {
    struct meeting meeting = {2};
    int started = 0;
#pragma omp parallel
#pragma omp masked
    {
#pragma omp task
      {
        bump(&started);
        if (has_group) {
#pragma omp taskgroup
          grandchildren(&meeting);
        } else {
          grandchildren(&meeting);
#pragma omp taskwait
        }
      }
      sleep_until(&started, 1);
#pragma omp taskwait
    }
  }
}
