// OpenMP's allocators: nanoseconds to get a block and give it back, on all threads at once.
#include "harness.h"

static void cycle(long n, size_t bytes, omp_allocator_handle_t allocator) {
  #pragma omp parallel
  for (long i = 0; i < n; i++) {
    void *block = omp_alloc(bytes, allocator);
    CHECK(block);
    omp_free(block, allocator);
  }
}

static void with_trait(long n, omp_alloctrait_t trait) {
  omp_allocator_handle_t allocator = omp_init_allocator(omp_default_mem_space, 1, &trait);
  cycle(n, 64, allocator);
  omp_destroy_allocator(allocator);
}

static void small(long n) { cycle(n, 64, omp_default_mem_alloc); }
static void large(long n) { cycle(n, 32768, omp_default_mem_alloc); }
static void aligned(long n) { with_trait(n, (omp_alloctrait_t){omp_atk_alignment, 256}); }
static void pooled(long n) { with_trait(n, (omp_alloctrait_t){omp_atk_pool_size, 1 << 20}); }

int main(int argc, char **argv) {
  static const Case cases[] = {{"small", small}, {"large", large}, {"aligned", aligned}, {"pooled", pooled}, {0}};
  return run_cases(argc, argv, cases);
}
