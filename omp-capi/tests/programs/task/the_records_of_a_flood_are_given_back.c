// A creator that holds a lock queues all its tasks, so the flood takes as many records as it has tasks.
// threads: 2 7
#include "process.h"

static void flood(int tasks) {
  int done = 0, is_open = 0;
#pragma omp parallel
  if (omp_get_thread_num() == 0) {
#pragma omp critical
    for (int i = 0; i < tasks; i++) {
#pragma omp task
      bump(&done);
    }
#pragma omp taskwait
    bump(&is_open);
  } else {
    while (!peek(&is_open)) usleep(1000);
  }
  CHECK_EQ(done, tasks);
}

int main(void) {
  flood(1);
  long before = heap_kilobytes();
  // Over 100 MB are too many to keep. Only their ids stay.
  flood(400000);
  CHECK_AT_MOST(heap_kilobytes() - before, 8 << 10);
  flood(100000);
  for (int tries = 0; heap_kilobytes() - before > 8 << 10; tries++, usleep(100000)) {
    CHECK(tries < 100);
    flood(1);
  }
}
