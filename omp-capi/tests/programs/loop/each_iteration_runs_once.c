// Every schedule covers loops of every integer type exactly, up and down, and gives lastprivate its value.
#include "check.h"

enum { MOST = 203 };
static int hits[MOST];

// Runs `count` iterations from `first`, `step` apart.
#define LOOP(type, relation, sign, ...) \
  { \
    type end = first sign count * step; \
    PRAGMA(omp for schedule(__VA_ARGS__) lastprivate(last)) \
    for (type i = first; i relation end; i sign## = step) { \
      last = (long)((i > first ? i - first : first - i) / step); \
      CHECK(last < (long)count); \
      bump(&hits[last]); \
    } \
    PRAGMA(omp single) { \
      CHECK_ALL(hits, count, 1); \
      if (count) CHECK_EQ(last, count - 1); \
    } \
  }

static long last;

#define DEFINE(name, type, relation, sign) \
  static void name(type first, type count, type step) { \
    LOOP(type, relation, sign, static) \
    LOOP(type, relation, sign, static, 3) \
    LOOP(type, relation, sign, dynamic) \
    LOOP(type, relation, sign, monotonic : dynamic, 4) \
    LOOP(type, relation, sign, guided) \
    LOOP(type, relation, sign, monotonic : guided, 5) \
    LOOP(type, relation, sign, auto) \
    LOOP(type, relation, sign, runtime) \
  }

DEFINE(int_up, int, <, +)
DEFINE(int_down, int, >, -)
DEFINE(unsigned_up, unsigned, <, +)
DEFINE(long_up, long, <, +)
DEFINE(long_down, long, >, -)
DEFINE(ull_up, unsigned long long, <, +)
DEFINE(ull_down, unsigned long long, >, -)

int main(void) {
#pragma omp parallel
  {
    int_up(0, MOST, 1);
    int_up(5, 0, 1);
    int_up(-7, 1, 3);
    int_down(20, 61, 2);
    unsigned_up(INT_MAX - 50u, 65, 3);
    long_up(-(1L << 40), 100, 1L << 35);
    long_down(LONG_MAX - 9, 6, 11);
    ull_up(LONG_MAX - 50ull, MOST, 7);
    ull_down(ULLONG_MAX - 9, 64, 1ull << 33);
    ull_down(9, 0, 1);
  }
}
