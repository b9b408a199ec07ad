// Has a tool that wants `work` events, and then runs regions from the library that argv[1] names.
#include "own_tool.h"

#include <dlfcn.h>

static void ignore(void) {}
static void attach(void) { CHECK_EQ(ON(work, ignore), ompt_set_always); }

int main(int argc, char **argv) {
  CHECK(omp_get_level() == 0 && lookup);
  void *library = dlopen(argv[1], RTLD_NOW);
  CHECK(library);
  int (*count_threads)(void) = dlsym(library, "count_threads");
  for (int i = 0; i < 3; i++) CHECK_EQ(count_threads(), 2);
  dlclose(library);
}
