// The allocation routines follow their allocator's alignment, pool, fallback and pinning.
// threads: 1
#include "check.h"
#include <sys/wait.h>

#define ALLOCATOR(...) \
  ({ \
    omp_alloctrait_t traits[] = {__VA_ARGS__}; \
    omp_init_allocator(omp_default_mem_space, LENGTH(traits), traits); \
  })

// The compiler would otherwise trust the alignment that omp.h promises.
static int is_aligned(void *volatile block, size_t alignment) { return block && (uintptr_t)block % alignment == 0; }

static long locked_kilobytes(void) {
  char line[256];
  long kilobytes = -1;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmLck: %ld", &kilobytes);
  fclose(status);
  return kilobytes;
}

static void predefined(void) {
  volatile size_t huge = SIZE_MAX / 2 + 2;
  for (omp_allocator_handle_t allocator = omp_null_allocator; allocator <= omp_thread_mem_alloc; allocator++) {
    char *block = omp_aligned_calloc(4096, 100, 3, allocator);
    CHECK(is_aligned(block, 4096));
    CHECK_ALL(block, 300, 0);
    memset(block, 7, 300);
    block = omp_realloc(block, 100000, allocator, allocator);
    CHECK_ALL(block, 300, 7);
    CHECK(!omp_realloc(block, 0, allocator, allocator));
    CHECK(!omp_alloc(0, allocator) && !omp_calloc(huge, 2, allocator));
    omp_free(NULL, allocator);
  }
}

static void pools_and_fallbacks(void) {
  omp_allocator_handle_t last = ALLOCATOR({omp_atk_pool_size, 4096}, {omp_atk_fallback, omp_atv_null_fb});
  omp_allocator_handle_t first = ALLOCATOR({omp_atk_pool_size, 4096}, {omp_atk_alignment, 256},
                                           {omp_atk_fallback, omp_atv_allocator_fb}, {omp_atk_fb_data, last});
  omp_set_default_allocator(first);
  CHECK(omp_get_default_allocator() == first);
  for (int round = 0; round < 2; round++) {
    void *own = omp_alloc(3000, omp_null_allocator), *borrowed = omp_aligned_alloc(512, 3072, first);
    CHECK(is_aligned(own, 256) && is_aligned(borrowed, 512) && !omp_alloc(3000, first) && !omp_alloc(3000, last));
    omp_free(own, omp_null_allocator);
    omp_free(borrowed, first);
  }
  omp_set_default_allocator(omp_default_mem_alloc);
  omp_destroy_allocator(first);
  omp_destroy_allocator(last);
  CHECK(ALLOCATOR({omp_atk_alignment, 3}) == omp_null_allocator);

  omp_allocator_handle_t strict = ALLOCATOR({omp_atk_pool_size, 4096}, {omp_atk_fallback, omp_atv_abort_fb});
  if (fork() == 0) _exit(omp_alloc(5000, strict) ? 2 : 3);
  int status;
  wait(&status);
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 1);
}

static void pinning(void) {
  omp_allocator_handle_t pinned = ALLOCATOR({omp_atk_pinned, omp_atv_true}, {omp_atk_fallback, omp_atv_null_fb});
  void *block = omp_alloc(16 << 10, pinned);
  CHECK(block && locked_kilobytes() >= 16);
  omp_free(block, pinned);
  CHECK_EQ(locked_kilobytes(), 0);
}

int main(void) {
  predefined();
  pools_and_fallbacks();
  pinning();
}
