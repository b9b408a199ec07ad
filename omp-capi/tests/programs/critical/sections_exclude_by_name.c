// Critical sections of one name exclude each other; those of different names, and atomics, do not.
#include "check.h"

static int unnamed, named, hinted, inside, passed;

int main(void) {
  long double wide = 0; // Too wide for an instruction, so GCC takes the runtime's lock.
#ifdef __clang__
#define WIDE_ATOMIC PRAGMA(omp critical(wide)) // Clang would call libatomic, not the runtime.
#else
#define WIDE_ATOMIC PRAGMA(omp atomic)
#endif
#pragma omp parallel
  {
    for (int i = 0; i < 30; i++) {
#pragma omp critical
      {
        bump_unprotected(&unnamed);
#pragma omp critical(first)
        bump_unprotected(&named);
        WIDE_ATOMIC
        wide += 1;
      }
#pragma omp critical(first)
      bump_unprotected(&named);
#pragma omp critical(second) hint(omp_sync_hint_contended)
      bump_unprotected(&hinted);
      WIDE_ATOMIC
      wide += 1;
    }
  }
  int each = 30 * omp_get_max_threads();
  CHECK(unnamed == each && named == 2 * each && hinted == each && wide == 2 * each);

#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp critical(first)
    {
      bump(&inside);
      await(&passed, 1);
    }
  } else {
    await(&inside, 1);
#pragma omp critical(third)
    bump(&passed);
  }
}
