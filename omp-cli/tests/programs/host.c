// Loads a library as Python loads an extension, and calls one of its functions.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  int (*function)(void) = library ? (int (*)(void))dlsym(library, argv[2]) : NULL;
  if (!function) return fprintf(stderr, "%s\n", dlerror()), 100;
  return function();
}
