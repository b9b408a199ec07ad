// Intel's heap routines, and OpenMP 6.0's spaces for devices. They are looked up, since older runtimes lack some.
// compilers: clang
// threads: 1
#include "check.h"
#include <dlfcn.h>

#define CALL(name, ...) ((__typeof__(name) *)dlsym(dlopen(NULL, RTLD_NOW), #name))(__VA_ARGS__)
omp_allocator_handle_t omp_get_devices_allocator_(const int *, const int *, const omp_memspace_handle_t *);

int main(void) {
  char *block = kmp_calloc(10, 10);
  block[99] = 1;
  block = kmp_realloc(block, 100000);
  CHECK(block[0] == 0 && block[99] == 1);
  kmp_free(block);
  block = kmp_aligned_malloc(10, 4096);
  CHECK(block && (uintptr_t)block % 4096 == 0 && !kmp_aligned_malloc(10, 24));
  kmp_free(block);

  int devices[] = {0, 40}, one = 1;
  omp_memspace_handle_t space = omp_high_bw_mem_space;
  CHECK(CALL(omp_get_device_memspace, 0, space) == space);
  CHECK(CALL(omp_get_devices_memspace, 2, devices, space) == omp_null_mem_space);
  CHECK(CALL(omp_get_devices_all_allocator, omp_default_mem_space) == omp_default_mem_alloc);
  CHECK(CALL(omp_get_devices_allocator_, &one, devices, &space) == omp_high_bw_mem_alloc);
  CHECK(CALL(omp_get_memspace_num_resources, space) == 1);
  CHECK(CALL(omp_get_submemspace, space, 1, devices) == space);
  CHECK(CALL(omp_get_submemspace, space, 2, devices) == omp_null_mem_space);
}
