// compilers: gcc
// Under -fopenmp-allocators, gfortran marks each scalar that an allocator serves, and asks before it frees any.
#include <stdbool.h>

#include "check.h"

// The library that gcc links to may lack them.
__attribute__((weak)) void GOMP_add_alloc(void *);
__attribute__((weak)) bool GOMP_is_alloc(void *);

enum { BLOCKS = 600 };

int main(void) {
#pragma omp parallel
  {
    void *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
      blocks[i] = i % 3 ? omp_alloc(8, omp_default_mem_alloc) : malloc(8);
      if (i % 3) GOMP_add_alloc(blocks[i]);
    }
    for (int i = 0; i < BLOCKS; i++) {
      CHECK_EQ(GOMP_is_alloc(blocks[i]), i % 3 != 0);
      // Asking removes the mark, since `malloc` may be the next to return this address.
      CHECK(!GOMP_is_alloc(blocks[i]));
      if (i % 3) omp_free(blocks[i], omp_null_allocator);
      else free(blocks[i]);
    }
  }
  CHECK(!GOMP_is_alloc(NULL));
}
