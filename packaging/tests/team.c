// Both a program and a library: says which file serves its OpenMP calls.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

// Runs a region, and gives the number of threads that took part.
int team_size(void) {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads++;
  return threads;
}

// Another region, so that a profile can tell the two apart.
long sum_below(int limit) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < limit; i++) sum += i;
  return sum;
}

const char *runtime(void) {
  Dl_info origin;
  return dladdr((void *)omp_get_num_threads, &origin) ? realpath(origin.dli_fname, NULL) : "";
}

// Given a command, it runs that afterwards.
int main(int count, char **words) {
  printf("%d %s\n", team_size(), runtime());
  fflush(stdout);
  return count > 1 && system(words[1]) != 0;
}
