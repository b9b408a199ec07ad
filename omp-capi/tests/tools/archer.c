// Each step is free of races only through the construct that it uses. With an argument, one of them has a real race.
#include "../programs/check.h"

static int value, other, cells[64];

static void barriers_and_worksharing(void) {
#pragma omp parallel
  {
    cells[omp_get_thread_num()]++;
#pragma omp barrier
#pragma omp single
    value = cells[0] + cells[1];
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 64; i++) cells[i] = value;
    int private;
#pragma omp single copyprivate(private)
    private = cells[63];
#pragma omp sections
    {
      value = private;
#pragma omp section
      other = cells[1];
    }
  }
}

static void mutexes(void) {
  omp_lock_t lock;
  omp_nest_lock_t nest_lock;
  omp_init_lock(&lock), omp_init_nest_lock(&nest_lock);
#pragma omp parallel
  {
#pragma omp critical
    value++;
    omp_set_lock(&lock), other++, omp_unset_lock(&lock);
    omp_set_nest_lock(&nest_lock), cells[0]++, omp_unset_nest_lock(&nest_lock);
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < 20; i++) {
#pragma omp ordered
      cells[1]++;
    }
  }
}

static void reductions(void) {
#pragma omp parallel reduction(+ : value)
  {
    value++;
#pragma omp for reduction(+ : other)
    for (int i = 0; i < 64; i++) other += cells[i];
#pragma omp single
#pragma omp taskloop reduction(+ : other)
    for (int i = 0; i < 64; i++) other += cells[i], usleep(100);
  }
#pragma omp teams num_teams(2) reduction(+ : value)
  value++;
}

// Records are reused for later tasks, on other threads too.
static int count_leaves(int depth) {
  int left = 1, right = 0;
  if (depth > 0) {
#pragma omp task shared(left)
    left = count_leaves(depth - 1);
#pragma omp task shared(right) if (depth % 3)
    right = count_leaves(depth - 1);
#pragma omp taskwait
  } else {
    sched_yield();
  }
  return left + right;
}

static void tasks(int has_race) {
#pragma omp parallel
#pragma omp single
  {
    CHECK_EQ(count_leaves(9), 512);
    for (int i = 0; i < 200; i++) {
#pragma omp task depend(inout : cells[i % 8]) depend(in : cells[(i + 1) % 8])
      cells[i % 8] += cells[(i + 1) % 8] % 2, sched_yield();
    }
#pragma omp taskwait depend(in : cells[0])
    value = cells[0];
    omp_event_handle_t event;
#pragma omp taskgroup
    {
#pragma omp task detach(event)
      other++;
#pragma omp task
      omp_fulfill_event(event);
    }
    other++;
    int started = 0;
    for (int i = 0; i < 2 * has_race; i++) {
#pragma omp task shared(started)
      {
        // They take turns, since ThreadSanitizer can miss two accesses at the very same instant.
        int turn = __atomic_fetch_add(&started, 1, __ATOMIC_RELAXED);
        while (__atomic_load_n(&started, __ATOMIC_RELAXED) < 2 + turn) sched_yield();
        value++;
        __atomic_fetch_add(&started, 1, __ATOMIC_RELAXED);
      }
    }
#pragma omp taskwait
  }
}

// The counter is relaxed, so it only keeps the creator from running the tasks itself.
static void free_agents(void) {
  static int ended;
  for (int round = 1; round <= 10; round++) {
    value++;
#pragma omp target nowait map(value, ended) depend(inout : value)
    value++, __atomic_fetch_add(&ended, 1, __ATOMIC_RELAXED);
#pragma omp task threadset(omp_pool) depend(in : value)
    other = value, __atomic_fetch_add(&ended, 1, __ATOMIC_RELAXED);
#pragma omp task depend(inout : value)
    value += other % 2;
    while (__atomic_load_n(&ended, __ATOMIC_RELAXED) < 2 * round) sched_yield();
#pragma omp taskwait
    other++;
  }
}

int main(int argc, char **argv) {
  barriers_and_worksharing();
  mutexes();
  reductions();
  free_agents();
  tasks(argc > 1);
}
