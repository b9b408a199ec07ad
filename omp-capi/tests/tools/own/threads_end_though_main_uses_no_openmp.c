#include "../own_tool.h"

static int open_threads;

static void begin(void) { bump(&open_threads); }
static void end(void) { __atomic_fetch_sub(&open_threads, 1, __ATOMIC_SEQ_CST); }
static void finalized(void) { _exit(open_threads != 0); }
static void attach(void) { ON(thread_begin, begin), ON(thread_end, end), on_finalize = finalized; }

static void *run_region(void *unused) {
#pragma omp parallel num_threads(3)
  await(&open_threads, 3);
  return NULL;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, run_region, NULL);
  pthread_join(thread, NULL);
  return 1;
}
