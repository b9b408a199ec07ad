// Opens the plugin privately, again and again. It has no device code itself.
#include <dlfcn.h>

#include "check.h"

int main(int count, char **words) {
  CHECK_EQ(omp_get_num_devices(), 0);
  int free_descriptor = dup(0);
  close(free_descriptor);
  for (int round = 0; round < 20; round++) {
    void *plugin = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
    if (!plugin) FAIL("%s", dlerror());
    int (*count_call)(void) = (int (*)(void))dlsym(plugin, "count_call");
    CHECK(count_call() == 1 && count_call() == 2);
    dlclose(plugin);
  }
  CHECK_EQ(dup(0), free_descriptor);
}
