// compilers: clang
// flags: -fnoopenmp-use-tls
#include "check.h"

static int live;
struct Counted {
  int value = 5;
  Counted() { bump(&live); }
  ~Counted() { __atomic_fetch_sub(&live, 1, __ATOMIC_SEQ_CST); }
};

static Counted object;
alignas(512) static int plain[3] = {1, 2, 3};
#pragma omp threadprivate(object, plain)

int main() {
  plain[1] = 20;
#pragma omp parallel
  {
    CHECK_EQ(plain[1], omp_get_thread_num() == 0 ? 20 : 2);
    CHECK_EQ((uintptr_t)plain % 512, 0);
    object.value += omp_get_thread_num();
  }
#pragma omp parallel copyin(plain)
  CHECK(plain[1] == 20 && object.value == 5 + omp_get_thread_num());
  CHECK_EQ(live, omp_get_max_threads());
  omp_pause_resource_all(omp_pause_hard);
  CHECK_EQ(live, 1);
}
