// compilers: clang
/* docs/support.md says that from clang the team's size fixes the order of a reduction, "so floating-point results
   repeat". Here each thread in turn arrives last, and the sum depends on the order. Nothing is cancelled.
   It holds only for clang's builds: gcc's code combines by itself. */
#include "case.h"
static double sum_with_late(int late) {
  static const double part[4] = {1e16, 1, -1e16, 1};
  double sum = 0;
#pragma omp parallel num_threads(4) reduction(+ : sum)
  {
    int num = omp_get_thread_num();
    usleep(5000 * ((num + 3 - late) % 4));
    sum += part[num];
  }
  return sum;
}
static int repeats(void) {
  int differs = 0;
  double first = sum_with_late(0);
  for (int late = 0; late < 4; late++) {
    double sum = sum_with_late(late);
    printf("thread %d last: %g\n", late, sum);
    differs |= sum != first;
  }
  return differs;
}

int main(int argc, char **argv) {
  static const struct part parts[] = {{"default", repeats}, {"cancellation", repeats, {"OMP_CANCELLATION=true"}}, {0}};
  return run_parts(argc, argv, parts);
}
