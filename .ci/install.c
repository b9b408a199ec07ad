// Prints the file of its runtime, and runs a shell command from within a region.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  Dl_info runtime;
  dladdr(dlsym(RTLD_DEFAULT, "GOMP_parallel"), &runtime);
  puts(runtime.dli_fname);
  // Lets the command inspect this process, where only ancestors otherwise may.
  prctl(PR_SET_PTRACER, getpid());
  int status = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  status = system(argv[1]);
  return status != 0;
}
