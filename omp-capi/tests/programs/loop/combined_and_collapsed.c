// GCC has an entry point for each combined form. Collapsed, pointer and linear loops reuse the plain ones.
#include "check.h"

static int hits[120];

#define COMBINED(...) \
  PRAGMA(omp parallel for schedule(__VA_ARGS__)) \
  for (int i = 357; i >= 0; i -= 3) bump(&hits[i / 3]); \
  CHECK_ALL(hits, 120, 1);

int main(void) {
  COMBINED(static, 7)
  COMBINED(auto)
  COMBINED(dynamic, 1000)
  COMBINED(monotonic : dynamic, 2)
  COMBINED(guided, 3)
  COMBINED(monotonic : guided)
  COMBINED(runtime)
  COMBINED(monotonic : runtime)
  COMBINED(nonmonotonic : runtime)

  int i, j, linear = 0, conditional = -1;
#pragma omp parallel for collapse(2) schedule(dynamic, 7) lastprivate(i, j)
  for (i = 0; i < 10; i++)
    for (j = 0; j < 12; j++) bump(&hits[i * 12 + j]);
  CHECK_ALL(hits, 120, 1);
  CHECK(i == 10 && j == 12);

#pragma omp parallel for schedule(guided)
  for (int *at = hits; at < hits + 120; at++) bump(at);
  CHECK_ALL(hits, 120, 1);

#pragma omp parallel for simd schedule(simd : static, 5)
  for (int k = 0; k < 120; k++) hits[k]++;
  CHECK_ALL(hits, 120, 1);

#pragma omp parallel for schedule(dynamic, 3) linear(linear : 2)
  for (signed char k = -60; k < 60; k++) {
    CHECK_EQ(linear, 2 * (k + 60));
    linear += 2;
  }
  CHECK_EQ(linear, 240);

#pragma omp parallel
#pragma omp for schedule(monotonic : dynamic) lastprivate(conditional : conditional)
  for (int k = 0; k < 120; k++)
    if (k % 50 == 7) conditional = k;
  CHECK_EQ(conditional, 107);
}
