// `regions plain|loop COUNT STEPS` runs COUNT regions of STEPS steps a thread, and prints the mean nanoseconds of one.
// `regions events COUNT` causes COUNT events, and prints the process's peak memory in kilobytes.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void work(long steps) {
  unsigned long x = steps;
  for (long i = 0; i < steps; i++) {
    x = x * 6364136223846793005ul + 1;
    __asm__ volatile("" : "+r"(x));
  }
}

static void plain(long steps) {
#pragma omp parallel
  work(steps);
}

static void loop(long steps) {
  int pieces = 10 * omp_get_max_threads();
#pragma omp parallel for
  for (int i = 0; i < pieces; i++) work(steps / 10);
}

// Taking and releasing a lock is three events.
static void events(long count) {
#pragma omp parallel
  {
    omp_lock_t own;
    omp_init_lock(&own);
    for (long i = count / 3 / omp_get_num_threads(); i > 0; i--) omp_set_lock(&own), omp_unset_lock(&own);
  }
  char line[256];
  for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
    if (sscanf(line, "VmHWM: %ld", &count) == 1) printf("%ld\n", count);
}

int main(int argc, char **argv) {
  long count = atol(argv[2]);
  if (!strcmp(argv[1], "events")) return events(count), 0;
  long steps = atol(argv[3]);
  void (*region)(long) = strcmp(argv[1], "loop") ? plain : loop;
  region(steps);
  double start = omp_get_wtime();
  for (long i = 0; i < count; i++) region(steps);
  printf("%.1f\n", 1e9 * (omp_get_wtime() - start) / count);
}
