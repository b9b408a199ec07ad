// A task's copy of its data has the alignment and size that the compiler asked for.
// compilers: gcc
#include "check.h"

int main(int argc, char **argv) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 20; i++) {
    _Alignas(256) int aligned[2] = {i, i};
    int variable[argc + 30 * i];
    variable[30 * i] = i;
#pragma omp task firstprivate(aligned, variable) if (i % 3)
    {
      volatile uintptr_t address = (uintptr_t)aligned;
      CHECK(address % 256 == 0 && aligned[1] == i && variable[30 * i] == i);
    }
  }
}
