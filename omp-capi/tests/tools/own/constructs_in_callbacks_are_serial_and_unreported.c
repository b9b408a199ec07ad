#include "../own_tool.h"

static int regions, implicit_tasks, locks;

static void use_openmp(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(3)
  {
    CHECK_EQ(omp_get_num_threads(), 1);
#pragma omp task
    omp_set_lock(&lock), omp_unset_lock(&lock);
  }
}

static void begin(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *region, unsigned n, int flags, void *at) {
  region->value = 1 + bump(&regions);
  use_openmp();
  CHECK(region->value && frame->enter_frame.ptr);
}

static void end(ompt_data_t *region, ompt_data_t *parent, int flags, void *at) {
  use_openmp();
  CHECK_EQ(region->value, regions);
}

static void implicit_task(ompt_scope_endpoint_t endpoint) { use_openmp(), bump(&implicit_tasks); }
static void acquired(void) { bump(&locks); }

static void attach(void) {
  ON(parallel_begin, begin), ON(parallel_end, end), ON(implicit_task, implicit_task), ON(mutex_acquired, acquired);
  ON(thread_begin, use_openmp), ON(sync_region, use_openmp), ON(thread_end, use_openmp);
  on_finalize = use_openmp;
  use_openmp();
}

int main(void) {
  omp_set_max_active_levels(4);
  for (int size = 1; size <= 3; size++) {
#pragma omp parallel num_threads(size)
    CHECK_EQ(omp_get_num_threads(), size);
  }
  CHECK_EQ(regions, 3);
  CHECK_EQ(implicit_tasks, 1 + 2 * (1 + 2 + 3));
  CHECK_EQ(locks, 0);
}
