// On libgomp these end if the threads create their tasks one after another, since its one queue then has each send
// ahead of the next thread's receive.
// compilers: gcc
// threads: 2 3 9 64
#include "meeting.h"

static int sent[MAX_TEAM], busywork;

static void exchange(int round, int tasks_before, int has_barrier) {
#pragma omp parallel
  {
    int me = omp_get_thread_num(), next = (me + 1) % omp_get_num_threads();
    for (int i = 0; i < tasks_before; i++) {
#pragma omp task
      bump(&busywork);
    }
#pragma omp task
    sleep_until(&sent[next], round);
#pragma omp task
    bump(&sent[me]);
    if (has_barrier) {
#pragma omp barrier
    }
  }
}

int main(void) {
  for (int round = 1; round <= 120; round++) exchange(round, round % 3 * 20, round % 2);
}
