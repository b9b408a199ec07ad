// Workloads that sleep where real ones compute, so that any number of threads can be tried on a small machine.
// `sleepers NAME` runs one, and prints its seconds. Only that time is recorded under `omp profile --paused`.
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// gcc's header and library lack it.
__attribute__((weak)) int omp_control_tool(int command, int modifier, void *argument);
enum { START = 1, END = 4 };

static void nap(double milliseconds) { usleep(1000 * milliseconds); }

static void amdahl(void) {
  nap(300);
#pragma omp parallel for schedule(static)
  for (int i = 0; i < 512; i++) nap(10);
}

static void short_loop(void) {
  for (int step = 0; step < 4; step++) {
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 24; i++) nap(50);
  }
}

static void single_then_loop(void) {
#pragma omp parallel
  for (int step = 0; step < 2; step++) {
#pragma omp single
    nap(100);
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 256; i++) nap(10);
  }
}

static void lock(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 256; i++) {
    nap(18);
#pragma omp critical
    nap(2);
  }
}

static void long_iteration(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 256; i++) nap(i == 0 ? 400 : 10);
}

static void chunks(void) {
#pragma omp parallel for schedule(dynamic, 16)
  for (int i = 0; i < 384; i++) nap(10);
}

static void masked_then_loop(void) {
#pragma omp parallel
  {
#pragma omp masked
    nap(300);
#pragma omp barrier
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 256; i++) nap(10);
  }
}

static void tree(int depth) {
  nap(40);
  if (depth == 0) return;
#pragma omp task
  tree(depth - 1);
#pragma omp task
  tree(depth - 1);
#pragma omp taskwait
}

static void task_tree(void) {
#pragma omp parallel
#pragma omp single
  tree(6);
}

static void chains(void) {
  char ends[12];
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 12 * 10; i++) {
#pragma omp task depend(inout : ends[i % 12])
    nap(40);
  }
}

static void wavefront(void) {
  char cells[13][13];
#pragma omp parallel
#pragma omp single
  for (int i = 1; i <= 12; i++)
    for (int j = 1; j <= 12; j++) {
#pragma omp task depend(in : cells[i - 1][j], cells[i][j - 1]) depend(out : cells[i][j])
      nap(25);
    }
}

static void cholesky(void) {
  enum { N = 9 };
  char tiles[N][N];
#pragma omp parallel
#pragma omp single
  for (int k = 0; k < N; k++) {
#pragma omp task depend(inout : tiles[k][k])
    nap(10);
    for (int i = k + 1; i < N; i++) {
#pragma omp task depend(in : tiles[k][k]) depend(inout : tiles[i][k])
      nap(20);
    }
    for (int i = k + 1; i < N; i++)
      for (int j = k + 1; j <= i; j++) {
#pragma omp task depend(in : tiles[i][k], tiles[j][k]) depend(inout : tiles[i][j])
        nap(30);
      }
  }
}

static void fibonacci(int n) {
  if (n < 2) return nap(20);
#pragma omp task
  fibonacci(n - 1);
#pragma omp task
  fibonacci(n - 2);
#pragma omp taskwait
  nap(10);
}

static void uneven_tree(void) {
#pragma omp parallel
#pragma omp single
  fibonacci(11);
}

static void taskloop(void) {
#pragma omp parallel
#pragma omp single
#pragma omp taskloop
  for (int i = 0; i < 128; i++) nap(40);
}

static void grainsize(void) {
#pragma omp parallel
#pragma omp single
#pragma omp taskloop grainsize(10)
  for (int i = 0; i < 400; i++) nap(10);
}

static void produce(void) {
  for (int i = 0; i < 200; i++) {
    nap(2);
#pragma omp task
    nap(24);
  }
}

static void producer(void) {
#pragma omp parallel
#pragma omp single
  produce();
}

static void masked_producer(void) {
#pragma omp parallel
#pragma omp masked
  produce();
}

int main(int argc, char **argv) {
  // The threads exist beforehand.
#pragma omp parallel
  nap(1);
  omp_control_tool(START, 0, NULL);
  double start = omp_get_wtime();
#define CASE(name) if (!strcmp(argv[1], #name)) name()
  CASE(amdahl);
  CASE(short_loop);
  CASE(single_then_loop);
  CASE(long_iteration);
  CASE(chunks);
  CASE(masked_then_loop);
  CASE(lock);
  CASE(task_tree);
  CASE(chains);
  CASE(wavefront);
  CASE(cholesky);
  CASE(uneven_tree);
  CASE(taskloop);
  CASE(grainsize);
  CASE(producer);
  CASE(masked_producer);
  printf("%f\n", omp_get_wtime() - start);
  omp_control_tool(END, 0, NULL);
}
