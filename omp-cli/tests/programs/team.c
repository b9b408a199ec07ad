// Runs a region, and prints the team's size and the file that serves the OpenMP calls.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int report(void) {
  int threads = 0, size = 0;
#pragma omp parallel reduction(+ : threads) reduction(max : size)
  {
    threads++;
    size = omp_get_num_threads();
  }
  Dl_info origin;
  if (threads != size || !dladdr((void *)omp_get_num_threads, &origin)) return 1;
  printf("%d %s\n", threads, realpath(origin.dli_fname, NULL));
  return 0;
}

int main(void) { return report(); }
