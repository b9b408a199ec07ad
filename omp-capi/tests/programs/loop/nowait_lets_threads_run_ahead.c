// Threads may be many worksharing constructs apart, and a dynamic loop does not keep work for a late thread.
#include "check.h"

enum { ROUNDS = 60, N = 20 };
static int hits[ROUNDS * (N + 3)], done;

int main(void) {
#pragma omp parallel
  {
    int is_late = omp_get_thread_num() == 1;
    if (is_late) await(&done, 100);
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < 100; i++) bump(&done);

    if (is_late) usleep(5000);
    for (int *row = hits; row < hits + LENGTH(hits); row += N + 3) {
#pragma omp for schedule(dynamic) nowait
      for (int i = 0; i < N / 2; i++) bump(&row[i]);
#pragma omp single nowait
      bump(&row[N]);
#pragma omp for schedule(guided) nowait
      for (int i = N / 2; i < N; i++) bump(&row[i]);
#pragma omp sections nowait
      {
        bump(&row[N + 1]);
#pragma omp section
        bump(&row[N + 2]);
      }
    }
  }
  CHECK_ALL(hits, LENGTH(hits), 1);
}
