// Simple and nestable locks exclude, count, and stay within their own bytes.
#include "check.h"

static struct { int before; omp_lock_t lock; int after; } simple;
static struct { int before; omp_nest_lock_t lock; int after; } nest;

static void contend(void) {
  int under_simple = 0, under_nest = 0;
#pragma omp parallel
  for (int i = 0; i < 30; i++) {
    if (i % 5 || !omp_test_lock(&simple.lock)) omp_set_lock(&simple.lock);
    bump_unprotected(&under_simple);
    omp_unset_lock(&simple.lock);

    omp_set_nest_lock(&nest.lock);
    omp_set_nest_lock(&nest.lock);
    CHECK_EQ(omp_test_nest_lock(&nest.lock), 3);
    for (int depth = 3; depth > 0; depth--) {
      bump_unprotected(&under_nest);
      omp_unset_nest_lock(&nest.lock);
    }
  }
  CHECK_EQ(under_simple, 30 * omp_get_max_threads());
  CHECK_EQ(under_nest, 90 * omp_get_max_threads());
}

static void held_locks_refuse_others(void) {
  CHECK(omp_test_lock(&simple.lock));
  CHECK_EQ(omp_test_nest_lock(&nest.lock), 1);
#pragma omp parallel
  if (omp_get_thread_num() > 0) CHECK(!omp_test_lock(&simple.lock) && !omp_test_nest_lock(&nest.lock));
  omp_unset_lock(&simple.lock);
  omp_unset_nest_lock(&nest.lock);
}

int main(void) {
  for (int life = 0; life < 2; life++) {
    memset(&simple, 0x55, sizeof simple);
    memset(&nest, 0x55, sizeof nest);
    omp_init_lock(&simple.lock);
    omp_init_nest_lock(&nest.lock);
    held_locks_refuse_others();
    contend();
    omp_destroy_lock(&simple.lock);
    omp_destroy_nest_lock(&nest.lock);
    CHECK(simple.before == 0x55555555 && simple.after == 0x55555555);
    CHECK(nest.before == 0x55555555 && nest.after == 0x55555555);
  }
}
