// Makes the calls that gcc 13 makes for the requirement that its argument names, whichever version builds it.
#include "check.h"

enum { VERSIONS = 2 << 16 | 1, NVIDIA = 5, UNIFIED_SHARED_MEMORY = 0x20 };

void GOMP_offload_register_ver(unsigned versions, void *host_tables, int device_type, void *image);

// To the runtime, `if(0)` is the same as `device(ancestor: 1)`.
static void add_on_host(int *x) {
#pragma omp target map(x[0 : 1]) if (0)
  ++*x;
}

int main(int count, char **words) {
  int x = 1;
  if (!strcmp(words[1], "shared")) {
    static size_t host_tables[4], image[2] = {UNIFIED_SHARED_MEMORY};
    GOMP_offload_register_ver(VERSIONS, host_tables, NVIDIA, image);
#pragma omp target map(to : x)
    x++;
  } else {
    // A direct call would make gcc build the function for a GPU too.
    void (*volatile add)(int *) = add_on_host;
    uintptr_t address = (uintptr_t)add;
#pragma omp target map(x)
    ((void (*)(int *))address)(&x);
  }
  CHECK_EQ(x, 2);
}
