// Work between the empty bodies of the other groups and the coarse ones, where a runtime has to choose between
// sharing it and keeping it: nanoseconds per task or iteration. A name ends in its body's length in steps.
#include "harness.h"

static void produce(long n, long steps) {
  #pragma omp parallel
  #pragma omp single
  for (long i = 0; i < n; i++) {
    #pragma omp task
    work(steps), count();
  }
  CHECK(take_count() == n);
}

static void batches(long n, long steps) {
  #pragma omp parallel
  #pragma omp single
  for (long i = 0; i < n; i++) {
    #pragma omp task
    work(steps), count();
    if (i % 8 == 7) {
      #pragma omp taskwait
    }
  }
  CHECK(take_count() == n);
}

static void descend(long n, long steps) {
  if (n == 1) return work(steps), count();
  #pragma omp task
  descend((n + 2) / 4, steps);
  #pragma omp task
  descend(n - (n + 2) / 4, steps);
  #pragma omp taskwait
}

static void trees(long n, long steps) {
  for (long left = n; left > 0; left -= 200) {
    #pragma omp parallel
    #pragma omp single
    descend(left < 200 ? left : 200, steps);
  }
  CHECK(take_count() == n);
}

static void graph(long n, long steps) {
  enum { WIDTH = 16 };
  static struct { _Alignas(128) long step; } cell[2][WIDTH];
  memset(cell, 0, sizeof cell);
  #pragma omp parallel
  #pragma omp single
  for (long i = 0; i < n; i++) {
    long step = i / WIDTH, x = i % WIDTH, right = (x + 1) % WIDTH;
    int from = step & 1, to = !from;
    #pragma omp task depend(in : cell[from][x], cell[from][right]) depend(out : cell[to][x])
    {
      CHECK(cell[from][x].step == step && cell[from][right].step == step);
      work(steps), cell[to][x].step = step + 1;
    }
  }
}

static void taskloops(long n, long steps) {
  #pragma omp parallel
  #pragma omp single
  for (long left = n; left > 0; left -= 100) {
    #pragma omp taskloop
    for (long i = 0; i < (left < 100 ? left : 100); i++) work(steps), count();
  }
  CHECK(take_count() == n);
}

static void triangles(long n, long steps) {
  #pragma omp parallel
  for (long left = n; left > 0; left -= 100) {
    #pragma omp for schedule(dynamic)
    for (long i = 0; i < (left < 100 ? left : 100); i++) work(steps * i / 50), count();
  }
  CHECK(take_count() == n);
}

static void guarded(long n, long steps) {
  long sum = 0;
  #pragma omp parallel for
  for (long i = 0; i < n; i++) {
    work(steps);
    #pragma omp critical
    work(steps / 4), sum++;
  }
  CHECK(sum == n);
}

#define SIZES(name) \
  static void name##_100(long n) { name(n, 100); } \
  static void name##_500(long n) { name(n, 500); } \
  static void name##_2500(long n) { name(n, 2500); }
#define CASES(name) {#name "_100", name##_100}, {#name "_500", name##_500}, {#name "_2500", name##_2500}

SIZES(produce) SIZES(batches) SIZES(trees) SIZES(graph) SIZES(taskloops) SIZES(triangles) SIZES(guarded)

int main(int argc, char **argv) {
  static const Case cases[] = {CASES(produce),   CASES(batches),   CASES(trees),   CASES(graph),
                               CASES(taskloops), CASES(triangles), CASES(guarded), {0}};
  return run_cases(argc, argv, cases);
}
