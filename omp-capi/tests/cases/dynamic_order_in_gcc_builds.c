// compilers: gcc
/* A plain schedule(dynamic) loop built by gcc. OpenMP 5 allows any order, but libgomp, libomp and Intel's runtime
   all give such a binary its chunks in ascending order, and programs that were only ever run there rely on it.
   A drop-in runtime is expected to keep them working. clang's builds already meet stealing, so they are not checked.
   ascending: jobs are sorted by falling size, and a thread sizes its buffer by its first job.
   first_hit: a search that skips what lies beyond the best hit so far should share out the part before the hit. */
#include "case.h"
static int ascending(void) {
  int overruns = 0;
  alarm(10);
#pragma omp parallel num_threads(4) reduction(+ : overruns)
  {
    int capacity = 0;
#pragma omp for schedule(dynamic)
    for (int job = 0; job < 400; job++) {
      int size = 400 - job;
      if (!capacity) capacity = size;
      overruns += size > capacity;
      usleep(2 * size);
    }
  }
  if (overruns) printf("%d jobs came after a later one, and would overrun their thread's buffer\n", overruns);
  return overruns != 0;
}
static int first_hit(void) {
  atomic_int best = 100000, examined = 0;
  alarm(10);
#pragma omp parallel for num_threads(4) schedule(dynamic)
  for (int i = 0; i < 100000; i++) {
    if (i > best) continue;
    examined++;
    usleep(500);
    if (i == 200) best = i;
  }
  if (examined > 400) printf("%d items were examined to find the one at 200\n", examined);
  return examined > 400;
}

int main(int argc, char **argv) {
  static const struct part parts[] = {{"ascending", ascending}, {"first_hit", first_hit}, {0}};
  return run_parts(argc, argv, parts);
}
