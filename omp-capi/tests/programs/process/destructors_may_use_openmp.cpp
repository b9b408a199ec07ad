// threads: 3
// Regions run from every kind of exit hook, whether that was set up before or after the runtime's first use.
#include "process.h"

static int hooks;
static void hook() { check_region(3), bump(&hooks); }
struct Hook {
  ~Hook() { hook(); }
};
static Hook early;

static pthread_key_t key;

static void key_destructor(void *rounds) {
  // In the first round the thread is still the same to the runtime.
  if ((intptr_t)rounds == 3) CHECK_EQ(omp_get_max_threads(), 5);
  hook();
  pthread_setspecific(key, (char *)rounds - 1);
}

static void *serve(void *) {
  static thread_local Hook at_thread_exit;
  (void)&at_thread_exit;
  omp_set_num_threads(5);
  pthread_setspecific(key, (void *)3);
  return nullptr;
}

enum { THREADS = 50 };

__attribute__((destructor)) static void last() {
  hook();
  CHECK_EQ(hooks, 4 * THREADS + 5);
}

int main() {
  atexit(hook);
  check_region(3);
  atexit(hook);
  static Hook late;
  pthread_key_create(&key, key_destructor);
  for (int i = 0; i < THREADS; i++) pthread_join(start_thread(serve, nullptr), nullptr);
  CHECK_AT_MOST(status_field("Threads:"), 1 + 2 + 2 + 2);
}
