// Regions and tasks inherit the settings in force when they are made, and their changes stay their own.
#include "check.h"

static void set(int n) {
  omp_set_num_threads(n);
  omp_set_schedule(n % 2 ? omp_sched_dynamic : omp_sched_guided, n);
}

static void verify(int n) {
  omp_sched_t kind;
  int chunk;
  omp_get_schedule(&kind, &chunk);
  CHECK_EQ(kind & ~omp_sched_monotonic, n % 2 ? omp_sched_dynamic : omp_sched_guided);
  CHECK_EQ(chunk, n);
  CHECK_EQ(omp_get_max_threads(), n);
}

int main(void) {
  int threads = omp_get_max_threads();
  for (int round = 2; round < 6; round++) {
    set(round);
#pragma omp parallel num_threads(threads) if (round != 4)
    {
      int mine = 10 + omp_get_thread_num();
      verify(round);
      set(mine);
      for (int deferred = 0; deferred < 2; deferred++) {
#pragma omp task if (deferred)
        {
          verify(mine);
          set(7);
          verify(7);
        }
      }
      verify(mine);
      set(mine + 1);
#pragma omp parallel num_threads(1)
      {
        verify(mine + 1);
        set(8);
      }
#pragma omp barrier
      verify(mine + 1);
    }
    verify(round);
  }
}
