// threads: 4
// env: LIMITED=0
// env: LIMITED=1 OMP_THREAD_LIMIT=1
// env: LIMITED=1 OMP_THREADS_RESERVE=structured
#include "../process.h"

static int runs;

static void defer(void) {
  int *count = &runs, before = runs;
#pragma omp target nowait is_device_ptr(count)
  bump(count);
  CHECK_EQ(runs, before + 1);
}

int main(void) {
  // An emulator has threads of its own.
  long threads = status_field("Threads:");
  int *count = &runs;
#pragma omp target depend(inout : runs) is_device_ptr(count)
  bump(count);
  CHECK_EQ(runs, 1);
#pragma omp task final(1)
  defer();
#ifdef __clang__
  if (atoi(getenv("LIMITED")))
#endif
    defer();
  CHECK_EQ(status_field("Threads:"), threads);
}
