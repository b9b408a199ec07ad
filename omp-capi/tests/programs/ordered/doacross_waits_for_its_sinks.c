// An iteration starts its work only after those that it names, and sinks outside the loop are ignored.
#include "check.h"

enum { N = 48, SIDE = 12 };
static int line[N], grid[SIDE][SIDE], cube[4][4][4];

#define CHAIN(type, first, ...) \
  PRAGMA(omp for ordered(1) schedule(__VA_ARGS__)) \
  for (type i = first; i < first + N; i++) { \
    PRAGMA(omp ordered depend(sink : i - 1)) \
    line[i - first] = i == first ? 1 : line[i - first - 1] + 1; \
    PRAGMA(omp ordered depend(source)) \
  } \
  PRAGMA(omp single) { \
    CHECK_EQ(line[N - 1], N); \
    memset(line, 0, sizeof line); \
  }

#define WAVEFRONT(...) \
  PRAGMA(omp for ordered(2) __VA_ARGS__) \
  for (int i = 0; i < SIDE; i++) \
    for (int j = 0; j < SIDE; j++) { \
      PRAGMA(omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)) \
      grid[i][j] = i && j ? grid[i - 1][j] + grid[i][j - 1] : 1; \
      PRAGMA(omp ordered depend(source)) \
    } \
  PRAGMA(omp single) { \
    CHECK_EQ(grid[SIDE - 1][SIDE - 1], 705432); /* 22 choose 11 */ \
    memset(grid, 0, sizeof grid); \
  }

int main(void) {
  volatile unsigned long long large = 1ull << 40;
#pragma omp parallel
  {
    unsigned long long high = large;
    CHAIN(int, 0, static)
    CHAIN(int, 3, static, 1)
    CHAIN(long, 1, dynamic, 2)
    CHAIN(int, 0, guided)
    CHAIN(int, 0, runtime)
    CHAIN(unsigned long long, high, static, 2)
    CHAIN(unsigned long long, high, dynamic)
    WAVEFRONT(schedule(static, 1))
    WAVEFRONT(schedule(dynamic))
    WAVEFRONT(collapse(2) schedule(dynamic, 5))
#pragma omp for ordered(3) schedule(static, 1)
    for (int i = 3; i >= 0; i--)
      for (int j = 0; j < 8; j += 2)
        for (int k = 0; k < 4; k++) {
#pragma omp ordered depend(sink : i + 1, j - 2, k + 1)
          if (i < 3 && j > 0 && k < 3) CHECK(cube[i + 1][j / 2 - 1][k + 1]);
          cube[i][j / 2][k] = 1;
#pragma omp ordered depend(source)
        }
  }
}
