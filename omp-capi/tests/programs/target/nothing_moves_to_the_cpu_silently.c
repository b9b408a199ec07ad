// compilers: gcc
// threads: 2
#include "check.h"

void GOMP_offload_register_ver(unsigned, const void *, int, const void *);

static void load_gpu_code(void) { GOMP_offload_register_ver(1 << 16, "", 5, ""); }

static void use_the_default_device(void) {
#pragma omp target
  omp_get_wtime();
}

static void name_the_host(void) {
  omp_set_default_device(omp_get_initial_device());
  use_the_default_device();
}

int main(void) {
  check_child(load_gpu_code, 1, "carries GPU code");
  setenv("OMP_TARGET_OFFLOAD", "disabled", 1);
  check_child(load_gpu_code, 0, "");
  setenv("OMP_TARGET_OFFLOAD", "mandatory", 1);
  check_child(use_the_default_device, 1, "the host is the only device");
  check_child(name_the_host, 0, "");
}
