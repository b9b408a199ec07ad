// compilers: clang
/* Untied tasks poll for a message with taskyield, as codes that wrap MPI_Test in tasks do. The senders are sibling
   tasks, and there are more receivers than threads. OpenMP lets taskyield do nothing, but an untied task may yield to
   any task, libomp does so, and these programs finish there. */
#include "case.h"
static int exchange(void) {
  static atomic_int message[4];
  alarm(4);
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int step = 0; step < 12; step++) {
    int channel = step % 4, sends = step / 4 == 1;
#pragma omp task untied firstprivate(channel, sends)
    if (sends) message[channel] = 1;
    else
      while (!message[channel]) {
#pragma omp taskyield
      }
  }
  return 0;
}

int main(int argc, char **argv) {
  static const struct part parts[] = {{"exchange", exchange}, {0}};
  return run_parts(argc, argv, parts);
}
