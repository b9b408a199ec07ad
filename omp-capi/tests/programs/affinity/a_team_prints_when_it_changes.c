// env: OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT=%N
// threads: 2
#include "check.h"

int main(void) {
  FILE *output = tmpfile();
  dup2(fileno(output), 1);
  int sizes[] = {3, 3, 1, 2, 2, 3};
  for (int i = 0; i < LENGTH(sizes); i++) {
#pragma omp parallel num_threads(sizes[i])
    sched_yield();
  }
  char text[100] = "";
  CHECK(pread(1, text, sizeof text - 1, 0) > 0 && !strcmp(text, "3\n3\n3\n1\n2\n2\n3\n3\n3\n"));
}
