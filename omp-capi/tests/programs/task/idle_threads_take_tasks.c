// Threads that wait at a barrier, even asleep, run the tasks that another thread makes.
// threads: 2 3 7 64
#include "check.h"

static void two_tasks_meet(void) {
  int arrived = 0;
  usleep(10000);
  for (int i = 0; i < 2; i++) {
#pragma omp task shared(arrived)
    {
      bump(&arrived);
      await(&arrived, 2);
    }
  }
#pragma omp taskwait
}

int main(void) {
#pragma omp parallel
#pragma omp single
  two_tasks_meet();
  for (int producer = 0; producer < 2; producer++) {
#pragma omp parallel masked filter(producer)
    two_tasks_meet();
  }
}
