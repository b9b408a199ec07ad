// Says where a target region runs, and which file the offload library is.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
  int on_host;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  Dl_info library;
  dladdr(dlsym(RTLD_DEFAULT, "__tgt_target_kernel"), &library);
  printf("%s %s\n", on_host ? "host" : "device", library.dli_fname);
}
