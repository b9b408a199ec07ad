// With unified shared memory a region works on the host's own data, except what is mapped with `close`.
#include "check.h"
#pragma omp requires unified_shared_memory

int declared = 1;
#pragma omp declare target enter(declared)

int main(void) {
  int shared = 1, copied = 1, *heap = calloc(1, sizeof *heap);
#pragma omp target map(present, to : shared) map(close, to : copied)
  *heap = ++shared + ++copied + ++declared;
  CHECK(*heap == 6 && shared == 2 && copied == 1 && declared == 2);
  CHECK(omp_target_is_accessible(heap, sizeof *heap, 0));
}
