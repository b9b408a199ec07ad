#include "../own_tool.h"

static int running, entered, is_finalized;

static void acquired(void) {
  bump(&running), bump(&entered);
  usleep(3000);
  CHECK(!peek(&is_finalized));
  __atomic_fetch_sub(&running, 1, __ATOMIC_SEQ_CST);
}

static void finalized(void) {
  bump(&is_finalized);
  int before = peek(&entered);
  CHECK_EQ(peek(&running), 0);
  usleep(10000);
  CHECK_EQ(peek(&entered), before);
  _exit(0);
}

static void attach(void) { ON(mutex_acquired, acquired), on_finalize = finalized; }

int main(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 1) await(&entered, 4), exit(1);
    omp_lock_t lock;
    omp_init_lock(&lock);
    for (;;) omp_set_lock(&lock), omp_unset_lock(&lock);
  }
}
