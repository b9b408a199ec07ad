// compilers: clang
// threads: 1 4
// The child does not wait for the parent's region, and has free agents of its own.
#include "../agents.h"

static int in_parent, in_the_child;

static void overlap_two_regions(void) {
  int *count = &in_the_child;
  for (int i = 0; i < 2; i++) {
#pragma omp target nowait is_device_ptr(count)
    meet(count, 3);
  }
  meet(count, 3);
#pragma omp taskwait
}

int main(void) {
  int *count = &in_parent;
#pragma omp target nowait is_device_ptr(count)
  meet(count, 2);
  sleep_until(count, 1);
  CHECK_EQ(in_child(overlap_two_regions), 0);
  meet(count, 2);
#pragma omp taskwait
}
