// threads: 2 20
// env: OMP_MAX_ACTIVE_LEVELS=2
#include <fenv.h>
#include <float.h>

#include "check.h"

static void check_rounding(int mode) {
  fesetround(mode);
#pragma omp parallel num_threads(omp_get_level() ? 2 : omp_get_max_threads())
  {
    CHECK_EQ(fegetround(), mode);
    if (omp_get_level() == 1 && omp_get_thread_num() == 1) check_rounding(FE_TOWARDZERO);
  }
}

static volatile float least = FLT_MIN;

static void check_flush_to_zero(int flushes) {
#ifdef __x86_64__
  enum { FLUSH = 1 << 15 };
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~FLUSH) | (flushes ? FLUSH : 0));
#else
  __asm__ volatile("msr fpcr, %0" : : "r"(flushes ? 1L << 24 : 0));
#endif
#pragma omp parallel
  CHECK_EQ(least / 2 == 0, flushes);
}

int main(void) {
  int modes[] = {FE_UPWARD, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
  for (int i = 0; i < LENGTH(modes); i++) check_rounding(modes[i]);
  for (int i = 1; i < 5; i++) check_flush_to_zero(i % 2);
}
