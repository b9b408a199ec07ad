// compilers: clang
// flags: -D_GNU_SOURCE
// threads: 2
#include <pthread.h>

#include "check.h"

static void settings_take_effect(void) {
  kmp_set_stacksize_s(48 << 20);
  kmp_set_defaults("OMP_NUM_THREADS=3|KMP_BLOCKTIME=7");
  CHECK_EQ(kmp_get_blocktime(), 7);
  kmp_set_blocktime(0);
  CHECK_EQ(kmp_get_blocktime(), 0);
#pragma omp parallel
  if (omp_get_thread_num() > 0) {
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    CHECK(omp_get_num_threads() == 3 && size >= 48 << 20 && size < 49 << 20);
  }
  kmp_set_library_serial();
  CHECK(omp_get_max_threads() == 1 && kmp_get_library() == 1);
  kmp_set_library_turnaround();
  CHECK(omp_get_max_threads() == 3 && kmp_get_library() == 2);
}

static void a_mask_moves_the_thread(void) {
  kmp_affinity_mask_t mask;
  int last = kmp_get_affinity_max_proc() - 1;
  kmp_create_affinity_mask(&mask);
  CHECK(kmp_set_affinity(&mask) != 0);
  CHECK_EQ(kmp_set_affinity_mask_proc(last + 1, &mask), -1);
  CHECK_EQ(kmp_set_affinity_mask_proc(last, &mask), 0);
  CHECK(kmp_set_affinity(&mask) == 0 && sched_getcpu() == last);
  CHECK(kmp_unset_affinity_mask_proc(last, &mask) == 0 && !kmp_get_affinity_mask_proc(last, &mask));
  CHECK(kmp_get_affinity(&mask) == 0 && kmp_get_affinity_mask_proc(last, &mask));
  kmp_destroy_affinity_mask(&mask);
}

int main(void) {
  omp_get_max_threads();
  settings_take_effect();
  a_mask_moves_the_thread();
}
