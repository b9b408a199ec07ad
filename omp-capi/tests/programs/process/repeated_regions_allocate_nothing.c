// Stands in for the C library's allocator, and counts its calls.
#include "check.h"

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t);

static _Atomic long calls;

void *malloc(size_t size) { return calls++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return calls++, __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return calls++, __libc_realloc(block, size); }
int posix_memalign(void **block, size_t alignment, size_t size) {
  return calls++, !(*block = __libc_memalign(alignment, size));
}

static void region(void) {
  int sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100; i++) sum++;
#pragma omp for schedule(guided) nowait
    for (int i = 0; i < 100; i++) sum++;
#pragma omp single
    sum++;
#pragma omp parallel num_threads(1)
#pragma omp critical
    sum += 0;
  }
  CHECK_EQ(sum, 201);
}

// A lock's queue is made, and grows, when threads first sleep in it.
static void queue_at_the_lock(void) {
#pragma omp parallel
  {
#pragma omp barrier
#pragma omp critical
    usleep(2000);
  }
}

int main(void) {
  region();
  queue_at_the_lock();
  CHECK(calls > 0);
  calls = 0;
  for (int i = 0; i < 200; i++) region();
  CHECK_EQ(calls, 0);
}
