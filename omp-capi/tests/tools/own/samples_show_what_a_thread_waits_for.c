// Thread 1 holds thread 0 up at each kind of wait, until a sample of thread 0 shows that wait.
#include "../own_tool.h"

static pthread_t primary;
static ompt_get_state_t get_state;
static ompt_get_task_info_t task_info;
static _Thread_local ompt_wait_id_t requested;
static int sampled_state, step;

static void sample(int signal) {
  ompt_wait_id_t id;
  ompt_frame_t *frame;
  int state = get_state(&id);
  if (state >= ompt_state_wait_mutex && state <= ompt_state_wait_ordered) CHECK_EQ(id, requested);
  if (state > ompt_state_work_reduction && state != ompt_state_wait_barrier_implicit_parallel)
    CHECK(task_info(0, NULL, NULL, &frame, NULL, NULL) == 2 && frame->enter_frame.ptr);
  __atomic_store_n(&sampled_state, state, __ATOMIC_SEQ_CST);
}

static void await_state(int state) {
  bump(&step);
  while (peek(&sampled_state) != state) pthread_kill(primary, SIGUSR1), usleep(200);
}

static void acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t id) { requested = id; }

static void attach(void) {
  get_state = ROUTINE(ompt_get_state), task_info = ROUTINE(ompt_get_task_info);
  ON(mutex_acquire, acquire);
}

#ifdef __clang__
#define EXPLICIT_BARRIER ompt_state_wait_barrier_explicit
#else
#define EXPLICIT_BARRIER ompt_state_wait_barrier_implementation
#endif

int main(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  primary = pthread_self();
  signal(SIGUSR1, sample);
#pragma omp parallel num_threads(2)
  {
    int holds_up = omp_get_thread_num();
    if (holds_up) {
      omp_set_lock(&lock), await_state(ompt_state_wait_lock), omp_unset_lock(&lock);
#pragma omp critical
      await_state(ompt_state_wait_critical);
      await_state(EXPLICIT_BARRIER);
    } else {
      await(&step, 1), omp_set_lock(&lock), omp_unset_lock(&lock), await(&step, 2);
#pragma omp critical
      CHECK(peek(&step) >= 2);
    }
#pragma omp barrier
#pragma omp for schedule(static, 1) ordered
    for (int i = 0; i < 4; i++) {
#pragma omp ordered
      if (i == 1) await_state(ompt_state_wait_ordered);
      if (i == 3) await_state(ompt_state_wait_barrier_implicit_workshare);
    }
#pragma omp masked
    {
#pragma omp task
      await_state(ompt_state_wait_taskwait);
      await(&step, 6);
#pragma omp taskwait
#pragma omp taskgroup
      {
#pragma omp task
        await_state(ompt_state_wait_taskgroup);
        await(&step, 7);
      }
    }
#pragma omp barrier
    if (holds_up) await_state(ompt_state_wait_barrier_implicit_parallel);
  }
  raise(SIGUSR1);
  CHECK_EQ(sampled_state, ompt_state_work_serial);
}
