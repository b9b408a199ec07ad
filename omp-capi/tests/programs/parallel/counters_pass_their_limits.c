// A debug build starts each counter that wraps 32 steps or fewer below its limit. This takes each across it: those that
// a region restarts, by many constructs in one region, and the others by many regions.
// threads: 2 3 12
#include "check.h"

enum { ROUNDS = 40, N = 30 };
static int runs[N], next, singles, sum;

#define LOOP(...) \
  PRAGMA(omp for schedule(__VA_ARGS__) nowait) \
  for (int i = 0; i < N; i++) bump(&runs[i])

static void each_construct(void) {
  LOOP(nonmonotonic : dynamic);
  LOOP(monotonic : dynamic);
  LOOP(guided);
#pragma omp single nowait
  bump(&singles);
#pragma omp for ordered schedule(dynamic) nowait
  for (int i = 0; i < 3; i++) {
#pragma omp ordered
    CHECK_EQ(next++, i);
  }
#pragma omp task
  bump(&singles);
#pragma omp for reduction(+ : sum)
  for (int i = 0; i < N; i++) sum++;
#pragma omp single
  {
    CHECK_ALL(runs, N, 3);
    CHECK(next == 3 && singles == 1 + omp_get_num_threads() && sum == N);
    next = singles = sum = 0;
  }
}

int main(void) {
  // Each region has the cursor's limit fall in another construct.
  for (int region = 0; region < ROUNDS; region++) {
#pragma omp parallel
    {
      for (int i = 0; i < region; i++) {
#pragma omp single nowait
        peek(&i);
      }
      for (int round = 0; round < (region == ROUNDS - 1 ? ROUNDS : 1); round++) each_construct();
    }
  }
}
