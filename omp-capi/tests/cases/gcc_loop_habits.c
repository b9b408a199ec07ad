// compilers: gcc
/* What gcc's programs have been written against. OpenMP promises neither; clang's build has nothing to check.
   runtime: with no OMP_SCHEDULE, libgomp's `schedule(runtime)` is `dynamic,1`, which balances an uneven loop.
   in_order: libgomp hands out `schedule(dynamic)` in ascending order. A loop that writes its results in order then keeps
   all threads busy; with a block for each thread it is serial. The iterations sleep, so load matters little. */
#include "case.h"

static int runtime(void) {
  int long_ones[4] = {0};
#pragma omp parallel for schedule(runtime) num_threads(4)
  for (int i = 0; i < 80; i++)
    if (i < 20) usleep(10000), long_ones[omp_get_thread_num()]++;
  printf("the 20 long iterations went %d %d %d %d\n", long_ones[0], long_ones[1], long_ones[2], long_ones[3]);
  return long_ones[0] == 20;
}

static int in_order(void) {
  atomic_int written = 0, working = 0, overlapped = 0;
#pragma omp parallel for schedule(dynamic) num_threads(4)
  for (int i = 0; i < 200; i++) {
    overlapped += ++working > 1;
    usleep(2000);
    working--;
    while (written != i) usleep(20);
    written++;
  }
  printf("%d of 200 iterations began beside another\n", overlapped);
  return overlapped < 100;
}

int main(int argc, char **argv) {
  return run_parts(argc, argv, (const struct part[]){{"runtime", runtime}, {"in_order", in_order}, {0}});
}
