// OMP_ALLOCATOR can describe an allocator by its traits.
// env: OMP_ALLOCATOR=omp_large_cap_mem_space:alignment=4096,pool_size=10000,fallback=null_fb
// threads: 1
#include "check.h"

int main(void) {
  void *volatile block = omp_alloc(6000, omp_null_allocator);
  CHECK(block && (uintptr_t)block % 4096 == 0 && !omp_alloc(6000, omp_null_allocator));
}
