// Sections run once each, alone or combined with a region, and carry lastprivate and reductions.
#include "check.h"

static int hits[5];

#define SECTION(n, work) PRAGMA(omp section) { bump(&hits[n]), work(n); }
#define FIVE(work) { SECTION(0, work) SECTION(1, work) SECTION(2, work) SECTION(3, work) SECTION(4, work) }
#define NOTHING(n) (void)0
#define ACCUMULATE(n) sum += last = n

int main(void) {
  int sum = 0, last = -1;
#pragma omp parallel sections
  FIVE(NOTHING)
  CHECK_ALL(hits, 5, 1);

#pragma omp parallel
  for (int round = 1; round <= 20; round++) {
#pragma omp sections reduction(+ : sum) lastprivate(last)
    FIVE(ACCUMULATE)
    CHECK(sum == 10 * round && last == 4);
#pragma omp barrier
  }
  CHECK_ALL(hits, 5, 20);
}
