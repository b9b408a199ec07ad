// Three tasks run together for 200 ms, outside any region.
#include <stdatomic.h>
#include <unistd.h>

int main(void) {
  static atomic_int arrived;
  for (int i = 0; i < 3; i++) {
#pragma omp task threadset(omp_pool) // [pooled]
    {
      for (arrived++; arrived < 3;) usleep(1000);
      usleep(200000);
    }
  }
#pragma omp taskwait
}
