// compilers: clang
// threads: 2 3
// env: OMP_SCHEDULE=auto
// libomp takes `auto` for `guided`, so chunks go out in ascending order. A thread that is alone at first gets them all.
#include "check.h"

enum { TRIPS = 1000 };
static int finished;

int main(void) {
#pragma omp parallel
  {
    if (omp_get_thread_num() != 1) await(&finished, TRIPS);
#pragma omp for schedule(runtime)
    for (int i = 0; i < TRIPS; i++) CHECK_EQ(bump(&finished), i);
  }
}
