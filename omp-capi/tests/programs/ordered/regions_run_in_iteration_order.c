// Ordered regions run in order under every schedule, also when iterations skip theirs and loops overlap.
#include "check.h"

enum { N = 70 };
static int next[16];

#define ORDERED(slot, type, first, every, ...) \
  PRAGMA(omp for ordered schedule(__VA_ARGS__) nowait) \
  for (type i = first; i < first + N * every; i++) \
    if ((i - first) % every == 0) { \
      PRAGMA(omp ordered) \
      CHECK_EQ(next[slot]++, (i - first) / every); \
    }

int main(void) {
  volatile unsigned long long huge = 1ull << 63;
  omp_set_schedule(omp_sched_dynamic, 2);
#pragma omp parallel
  {
    unsigned long long high = huge;
    ORDERED(0, int, 0, 1, static)
    ORDERED(1, int, -9, 3, static, 2)
    ORDERED(2, unsigned, 5, 1, dynamic)
    ORDERED(3, long, 0, 4, dynamic, 3)
    ORDERED(4, int, 0, 2, guided)
    ORDERED(5, int, 0, 1, runtime)
    ORDERED(6, int, 0, 1, auto)
    ORDERED(7, unsigned long long, high, 1, static, 1)
    ORDERED(8, unsigned long long, high, 2, dynamic, 5)
    ORDERED(9, unsigned long long, high, 1, guided, 2)
    ORDERED(10, unsigned long long, high, 1, runtime)
  }
  CHECK_ALL(next, 11, N);
}
