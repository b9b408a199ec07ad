// Runs constructs with x86's trap flag set, so that a signal handler asks after each instruction.
#include "own_tool.h"

static ompt_get_state_t get_state;
static ompt_get_task_info_t task_info;
static ompt_get_parallel_info_t parallel_info;
static omp_lock_t lock;
static ompt_wait_id_t lock_id;
static int steps, steps_at_lock, is_held;

static void step(int signal) {
  ompt_wait_id_t id;
  ompt_data_t *task, *region, *enclosing;
  ompt_frame_t *frame;
  int state = get_state(&id), flags = ompt_task_initial, level = 0, regions = 0, num, size;
  if (state == ompt_state_wait_lock) bump(&steps_at_lock);
  CHECK_EQ(id, state == ompt_state_wait_lock ? lock_id : 0);
  for (; task_info(level, &flags, &task, &frame, &region, &num); level++) {
    CHECK(level < 8 && parallel_info(regions, &enclosing, &size) == 2 && enclosing == region && num < size);
    CHECK(flags & ompt_task_initial || !frame->enter_frame.ptr || frame->enter_frame.ptr <= frame->exit_frame.ptr);
    regions += !(flags & ompt_task_explicit);
  }
  CHECK(flags == ompt_task_initial && !parallel_info(regions, NULL, NULL) && (level == 0) == (state == ompt_state_idle));
  bump(&steps);
}

__attribute__((noinline)) static void set_stepping(long on) {
  __asm__ volatile("pushf; andq $~0x100, (%%rsp); orq %0, (%%rsp); popf" : : "r"(on << 8) : "memory", "cc");
}

static void created(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t id) { lock_id = id; }

static void attach(void) {
  get_state = ROUTINE(ompt_get_state), task_info = ROUTINE(ompt_get_task_info);
  parallel_info = ROUTINE(ompt_get_parallel_info);
  ON(lock_init, created);
}

static void run_constructs(int stepping) {
#pragma omp parallel num_threads(2)
  {
    set_stepping(stepping);
#pragma omp task
#pragma omp parallel if (0)
#pragma omp task if (0)
    bump(&steps);
#pragma omp barrier
    if (omp_get_thread_num() == 0) {
      omp_set_lock(&lock), bump(&is_held);
      await(&steps_at_lock, stepping);
    } else {
      await(&is_held, 1), omp_set_lock(&lock);
    }
    omp_unset_lock(&lock);
  }
  is_held = 0;
}

int main(void) {
  omp_init_lock(&lock);
  signal(SIGTRAP, step);
  // Threads are created with signals blocked, so that must not be stepped through.
  run_constructs(0);
  run_constructs(1);
  run_constructs(0);
  CHECK(steps > 1000);
}
