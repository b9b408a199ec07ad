// Workloads that sleep where real ones compute, so that any number of threads can be tried on a small machine.
// `sleepers NAME` runs one, and prints its seconds. Only that time is recorded under `omp profile --paused`.
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

int main(int argc, char **argv) {
  // The threads exist beforehand.
#pragma omp parallel
  nap(1);
  omp_control_tool(omp_control_tool_start, 0, NULL);
  double start = omp_get_wtime();
#define CASE(name) if (!strcmp(argv[1], #name)) name()
  CASE(amdahl);
  CASE(short_loop);
  CASE(single_then_loop);
  CASE(lock);
  CASE(task_tree);
  CASE(chains);
  printf("%f\n", omp_get_wtime() - start);
  omp_control_tool(omp_control_tool_end, 0, NULL);
}
