// A taskloop covers its iterations once, in tasks of the number or size that its clauses ask for.
#include "check.h"

enum { N = 103 };
static int hits[N], sizes[N], tasks;

// Each task takes a number at its first iteration, and counts its iterations under it.
#define SPLIT(...) \
  { \
    int task = -1, last = -1; \
    tasks = 0; \
    memset(sizes, 0, sizeof sizes); \
    PRAGMA(omp taskloop firstprivate(task) lastprivate(last) __VA_ARGS__) \
    for (int i = 0; i < N; i++) { \
      if (task < 0) task = bump(&tasks); \
      sizes[task]++; \
      bump(&hits[last = i]); \
    } \
    CHECK_ALL(hits, N, 1); \
    CHECK_EQ(last, N - 1); \
  }

#define COVER(type, first, relation, sign, step) \
  { \
    volatile type hidden = first; \
    type from = hidden; \
    PRAGMA(omp taskloop grainsize(4)) \
    for (type i = from; i relation from sign N * step; i sign## = step) \
      bump(&hits[(i > from ? i - from : from - i) / step]); \
    CHECK_ALL(hits, N, 1); \
  }

static void taskloops(void) {
  SPLIT()
  SPLIT(if (0) num_tasks(5)) CHECK_EQ(tasks, 5);
  SPLIT(num_tasks(10)) CHECK_EQ(tasks, 10);
  SPLIT(num_tasks(1000) final(1)) CHECK_EQ(tasks, N);
  SPLIT(grainsize(1000)) CHECK_EQ(tasks, 1);
  SPLIT(grainsize(10) untied priority(1))
  for (int task = 0; task < tasks; task++) CHECK(sizes[task] >= 10 && sizes[task] < 20);

  COVER(int, 50, >, -, 3)
  COVER(unsigned, INT_MAX - 9u, <, +, 2)
  COVER(long, -(1L << 40), <, +, (1L << 34))
  COVER(unsigned long long, LONG_MAX - 9ull, <, +, 5)
  COVER(unsigned long long, ULLONG_MAX - 9, >, -, 7)

#pragma omp taskloop nogroup collapse(2)
  for (int i = 0; i < 10; i++)
    for (int j = 0; j < 10; j++) bump(&hits[i * 10 + j]);
#pragma omp taskwait
  CHECK_ALL(hits, 100, 1);

  // The implicit taskgroup covers descendants too.
#pragma omp taskloop
  for (int i = 0; i < N; i++) {
#pragma omp task
    bump(&hits[i]);
  }
  CHECK_ALL(hits, N, 1);
}

int main(void) {
  taskloops();
#pragma omp parallel
#pragma omp single
  taskloops();
}
