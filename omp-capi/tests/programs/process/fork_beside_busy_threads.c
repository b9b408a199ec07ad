// threads: 3
// Other threads keep taking every lock that the runtime has, while the main thread forks.
#include "process.h"

static int stop;
static omp_allocator_handle_t pool;
static omp_lock_t held;

static void use_global_state(void) {
  static Wide wide;
  char format[8];
  omp_set_affinity_format("kept");
  CHECK_EQ(omp_get_affinity_format(format, sizeof format), 4);
  omp_free(omp_alloc(8, pool), pool);
#pragma omp atomic
  wide += 1;
#pragma omp critical
  sched_yield();
}

static void *one_region(void *unused) { return check_region(2), unused; }

static void *churn(void *makes_threads) {
  while (!peek(&stop))
    if (makes_threads) pthread_join(start_thread(one_region, NULL), NULL);
    else use_global_state();
  return NULL;
}

static void grandchild(void) { check_region(3); }

static void child(void) {
  CHECK_EQ(omp_get_max_threads(), 5);
  CHECK(!omp_test_lock(&held));
  omp_unset_lock(&held);
  CHECK(omp_test_lock(&held));
  use_global_state();
  check_region(4);
  pthread_join(start_thread(one_region, NULL), NULL);
  CHECK_EQ(in_child(grandchild), 0);
}

int main(void) {
  omp_alloctrait_t traits[] = {{omp_atk_pool_size, 1 << 20}, {omp_atk_access, omp_atv_thread}};
  pool = omp_init_allocator(omp_default_mem_space, LENGTH(traits), traits);
  omp_set_num_threads(5);
  omp_init_lock(&held);
  omp_set_lock(&held);
  check_region(3);
  pthread_t threads[] = {start_thread(churn, NULL), start_thread(churn, NULL), start_thread(churn, &stop)};
  for (int i = 0; i < 40; i++) CHECK_EQ(in_child(child), 0);
  bump(&stop);
  for (int i = 0; i < LENGTH(threads); i++) pthread_join(threads[i], NULL);
  check_region(3);
}
