// One thread reads `omp_orig` long after the others have reached the end of the construct.
#include "check.h"

static int late_thread;

static long copy(long *original) {
  if (omp_get_thread_num() == late_thread) usleep(3000);
  return __atomic_load_n(original, __ATOMIC_RELAXED);
}
#pragma omp declare reduction(plus : long : omp_out += omp_in) initializer(omp_priv = copy(&omp_orig))

int main(void) {
  int threads = omp_get_max_threads(), choices[] = {0, threads / 2, threads - 1};
  for (int i = 0; i < LENGTH(choices); i++) {
    long count = 0;
    late_thread = choices[i];
#pragma omp parallel reduction(plus : count)
    count++;
    CHECK_EQ(count, threads);
  }
}
