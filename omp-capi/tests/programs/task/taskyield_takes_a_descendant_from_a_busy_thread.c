// compilers: clang
// threads: 2
#include "meeting.h"

int main(void) {
  int started = 0, finished = 0, is_open = 0;
#pragma omp parallel
#pragma omp masked
  {
#pragma omp task
    {
#pragma omp task
      bump(&finished);
      bump(&started);
      sleep_until(&is_open, 1);
    }
    sleep_until(&started, 1);
    while (!peek(&finished)) {
#pragma omp taskyield
    }
    bump(&is_open);
  }
  CHECK_EQ(finished, 1);
}
