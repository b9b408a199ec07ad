// On a CPU device, the copies of variables that are aligned beyond their size, or beyond a page.
#include "check.h"

// Several copies are live together, so that none passes by luck.
#define KEEPS(alignment, size) \
  do { \
    static struct { _Alignas(alignment) char bytes[size]; } variables[16]; \
    for (int i = 0; i < LENGTH(variables); i++) { \
      char *bytes = variables[i].bytes; \
      uintptr_t address; \
      PRAGMA(omp target enter data map(to : bytes[0 : size])) \
      PRAGMA(omp target map(from : address)) \
      address = (uintptr_t)bytes; \
      CHECK_EQ(address % alignment, 0); \
      CHECK(address != (uintptr_t)bytes); \
    } \
  } while (0)

int main(void) {
  KEEPS(64, 8);
  KEEPS(256, 1);
  KEEPS(16384, 16384);
}
