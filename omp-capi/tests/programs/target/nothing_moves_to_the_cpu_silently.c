// compilers: gcc
// threads: 2
#include "check.h"

static void use_the_default_device(void) {
#pragma omp target
  omp_get_wtime();
}

static void name_the_host(void) {
  omp_set_default_device(omp_get_initial_device());
  use_the_default_device();
}

int main(void) {
  setenv("OMP_TARGET_OFFLOAD", "mandatory", 1);
  check_child(use_the_default_device, 1, "the host is the only device");
  check_child(name_the_host, 0, "");
}
