// A library with device code and a variable of its own.
#include <omp.h>

int calls;
#pragma omp declare target enter(calls)

// Counts its calls on the device, or gives -1 if it is not on one.
int count_call(void) {
  int count;
#pragma omp target map(from : count)
  count = omp_is_initial_device() ? -1 : ++calls;
  return omp_get_num_devices() > 0 ? count : -1;
}
