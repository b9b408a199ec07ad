// compilers: clang
// threads: 1 2 3 7
// Loops too long to run. Each member walks its chunks as a compiler's code would, and together they must tile the loop.
#include "check.h"

typedef unsigned __int128 Count;
enum { CHUNKED = 33, BLOCK = 34 };
static const struct {
  int reserved, flags, reserved_too, length;
  const char *source;
} from_llvm = {0, 2, 0, 22, ";unknown;unknown;0;0;;"};

static Count total, sum_of_squares;
static int lasts;

// Differences of squares add up to the square of the length if the chunks leave no gap and do not overlap.
static void cover(Count start, Count end) {
#pragma omp critical
  total += end - start, sum_of_squares += end * end - start * start;
}

static void check_covered(Count trips) {
  CHECK(total == trips && sum_of_squares == trips * trips);
  CHECK_EQ(lasts, trips > 0);
  total = sum_of_squares = lasts = 0;
}

#define CALLERS(suffix, T, Unsigned, Signed) \
  void __kmpc_for_static_init_##suffix(const void *, int, int, int *, T *, T *, T *, Signed, Signed); \
\
  static void as_clang_##suffix(T trips, Signed chunk) { \
    PRAGMA(omp parallel) { \
      int is_last; \
      T lower = 0, upper = trips - 1, stride; \
      __kmpc_for_static_init_##suffix(&from_llvm, 0, chunk ? CHUNKED : BLOCK, &is_last, &lower, &upper, &stride, 1, chunk); \
      for (int chunks = 0; lower <= (upper = upper < trips ? upper : trips - 1); chunks++) { \
        CHECK(chunks < 100); \
        cover(lower, (Count)upper + 1); \
        if (!chunk) break; \
        lower = (Unsigned)lower + stride, upper = (Unsigned)upper + stride; \
      } \
      if (is_last) bump(&lasts); \
    } \
    check_covered(trips); \
  } \
\
  static void as_flang_##suffix(T trips) { \
    PRAGMA(omp parallel) { \
      int is_last; \
      T lower = 0, upper = trips - 1, stride; \
      __kmpc_for_static_init_##suffix(&from_llvm, 0, BLOCK, &is_last, &lower, &upper, &stride, 1, 0); \
      cover(lower, (Count)lower + (Unsigned)(upper - lower + 1)); \
      if (is_last) bump(&lasts); \
    } \
    check_covered(trips); \
  } \
\
  /* Intel's compilers may pass the program's own bounds. */ \
  static void as_intel_##suffix(T first, T end, Signed step, Count trips) { \
    PRAGMA(omp parallel) { \
      int is_last; \
      T lower = first, upper = end, stride; \
      __kmpc_for_static_init_##suffix(NULL, 0, BLOCK, &is_last, &lower, &upper, &stride, step, 0); \
      if (step > 0 ? lower <= upper : lower >= upper) \
        cover(((__int128)lower - first) / step, ((__int128)upper - first) / step + 1); \
      if (is_last) bump(&lasts); \
    } \
    check_covered(trips); \
  } \
\
  static void at_the_limits_##suffix(T least, T most, Signed largest_chunk) { \
    as_clang_##suffix(most, 0); \
    as_clang_##suffix(100, largest_chunk); \
    /* No member has a second chunk, before which clang's own addition would overflow. */ \
    if (most / omp_get_max_threads() < largest_chunk) as_clang_##suffix(most, most / omp_get_max_threads() + 1); \
    if (omp_get_max_threads() == 1) as_clang_##suffix(most, largest_chunk); \
    for (int trips = 0; trips < 4; trips++) as_flang_##suffix(trips), as_flang_##suffix(most - trips); \
    for (int trips = 1; trips < 4; trips++) { \
      as_intel_##suffix(most - (trips - 1), most, 1, trips); \
      as_intel_##suffix(least + 5 * (trips - 1), least, -5, trips); \
    } \
    as_intel_##suffix(most, least, 1, 0); \
    as_intel_##suffix(least + 1, most, 1, (Unsigned)-1); \
    as_intel_##suffix(least, most, largest_chunk, 3); \
    as_intel_##suffix(most, least, -largest_chunk - 1, 2); \
  }

CALLERS(4, int32_t, uint32_t, int32_t)
CALLERS(4u, uint32_t, uint32_t, int32_t)
CALLERS(8, int64_t, uint64_t, int64_t)
CALLERS(8u, uint64_t, uint64_t, int64_t)

int main(void) {
  at_the_limits_4(INT32_MIN, INT32_MAX, INT32_MAX);
  at_the_limits_4u(0, UINT32_MAX, INT32_MAX);
  at_the_limits_8(INT64_MIN, INT64_MAX, INT64_MAX);
  at_the_limits_8u(0, UINT64_MAX, INT64_MAX);
  as_intel_4(INT32_MIN, INT32_MAX, 1, 1ull << 32);
  as_intel_4u(0, UINT32_MAX, 1, 1ull << 32);
}
