// Private copies come from the allocator that the clause names, or else the task's default, and go back to it.
#include "check.h"

static int is_aligned(void *volatile variable) { return (uintptr_t)variable % 1024 == 0; }

int main(void) {
  omp_alloctrait_t traits[] = {{omp_atk_alignment, 1024}, {omp_atk_pool_size, 1 << 20}, {omp_atk_fallback, omp_atv_abort_fb}};
  omp_allocator_handle_t aligned = omp_init_allocator(omp_default_mem_space, LENGTH(traits), traits);
  int data[1000] = {5};
  for (int round = 0; round < 10; round++) {
#pragma omp parallel firstprivate(data) allocate(aligned : data)
    {
      CHECK(is_aligned(data) && data[0]++ == 5);
      omp_set_default_allocator(aligned);
#pragma omp for private(data) allocate(data)
      for (int i = 0; i < 8; i++) CHECK(is_aligned(data));
    }
    CHECK(omp_get_default_allocator() == omp_default_mem_alloc);
  }
  omp_destroy_allocator(aligned);
}
