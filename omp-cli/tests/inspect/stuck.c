// Programs that hang, or do not, each in its own way. The argument names the case. Tests look for the `mark` comments.

#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CASE __attribute__((noinline)) static void

omp_lock_t savings, checking;
static volatile int sink;

__attribute__((noinline)) static void transfer(omp_lock_t *from, omp_lock_t *to) {
  omp_set_lock(from);
#pragma omp barrier
  omp_set_lock(to); // mark: second lock
  sink++;
}

CASE two_locks(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 0) transfer(&savings, &checking); // mark: first transfer
    if (omp_get_thread_num() == 1) transfer(&checking, &savings);
    if (omp_get_thread_num() == 2) {
#pragma omp barrier
    }
    sink++;
  }
}

CASE mismatched_barrier(int skipper, int size) {
#pragma omp parallel num_threads(size)
  if (omp_get_thread_num() != skipper) {
#pragma omp barrier // mark: lonely barrier
    sink++;
  }
}

CASE lock_across_barrier(void) {
#pragma omp parallel num_threads(2)
  {
    omp_set_lock(&savings);
#pragma omp barrier
    omp_unset_lock(&savings);
  }
}

__attribute__((always_inline)) static inline void set_twice(omp_lock_t *lock) {
  omp_set_lock(lock);
  omp_set_lock(lock); // mark: inlined lock
}

CASE inlined(void) {
  set_twice(&savings); // mark: inlined call
  sink++;
}

CASE abandoned_lock(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) omp_set_lock(&savings);
  omp_set_lock(&savings);
}

__attribute__((noinline)) static void enter_section(int depth) {
#pragma omp critical(ledger)
  if (depth > 0) {
#pragma omp task
    {
      enter_section(depth - 1);
      sink++;
    }
#pragma omp taskwait
  }
}

CASE task_wants_parents_section(void) {
#pragma omp parallel num_threads(1)
  enter_section(1);
}

CASE task_elsewhere_wants_parents_lock(void) {
  atomic_int has_started = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    omp_set_lock(&savings);
#pragma omp task
    {
      has_started = 1;
      omp_set_lock(&savings);
    }
    while (!has_started) usleep(1000);
#pragma omp taskwait
  }
}

// It goes on when its input ends.
CASE nested_reader(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp parallel num_threads(3) // mark: inner region
    {
      if (omp_get_thread_num() == 2) {
#pragma omp task if (0)
        {
          char byte;
          omp_set_num_threads(1);
          if (read(0, &byte, 1) == 0) puts("finished"); // mark: read
          sink++;
        }
      }
#pragma omp barrier
      sink++;
    }
    sink++;
  }
}

static atomic_int should_stop, signals;

static void *watch_input(void *unused) {
  while (getchar() != EOF) continue;
  should_stop = 1;
  return NULL;
}

static void count_signal(int number) { signals++; }

// Every kind of wait, none of them for long, until its input ends. No signal may be lost meanwhile.
CASE busy(void) {
  pthread_t watcher;
  pthread_create(&watcher, NULL, watch_input, NULL);
  signal(SIGRTMIN, count_signal);
  long rounds = 0, sum = 0, locked = 0;
  for (; !should_stop; rounds++) {
#pragma omp parallel num_threads(4) reduction(+ : sum)
    {
      raise(SIGRTMIN);
#pragma omp task
      {
        omp_set_lock(&savings);
        locked++;
        omp_unset_lock(&savings);
      }
#pragma omp barrier
#pragma omp parallel
#pragma omp task
      sink = 1;
      sum++;
    }
  }
  if (sum == 4 * rounds && locked == sum && signals == sum) puts("finished");
}

CASE stuck_in_a_task(void) {
  static atomic_int started;
  if (++started == 3) puts("ready"), fflush(stdout);
  for (;;) pause();
}

// The implicit tasks' own code has ended, so they have no frames left under the tasks that they run.
CASE tasks_at_the_end(void) {
#pragma omp parallel num_threads(3)
#pragma omp single nowait
  for (int i = 0; i < 3; i++) {
#pragma omp task
    stuck_in_a_task();
  }
}

#ifdef __clang__
CASE agent_wants_creators_lock(void) {
  static atomic_int has_started;
  omp_set_num_threads(3);
  omp_set_lock(&savings);
#pragma omp task threadset(omp_pool)
  has_started = 1, omp_set_lock(&savings); // mark: agent's lock
  while (!has_started) usleep(1000);
#pragma omp taskwait
}

// A target region and a guest of a team wait for the input to end.
CASE agents_read(void) {
  static atomic_int started;
  atomic_int *count = &started;
  omp_set_num_threads(4);
#pragma omp target nowait is_device_ptr(count)
  ++*count, sink = read(0, &(char){0}, 1); // mark: target's read
#pragma omp parallel num_threads(2)
  {
#pragma omp master
#pragma omp task threadset(omp_pool)
    started++, sink = read(0, &(char){0}, 1);
    while (started < 2) usleep(1000);
#pragma omp barrier
  }
#pragma omp taskwait
  sink = puts("finished");
}
#endif

int main(int count, char **words) {
  // Yama may let only a process's ancestors look at it.
  prctl(PR_SET_PTRACER, getenv("TESTER") ? atoi(getenv("TESTER")) : getppid());
  alarm(120);
  puts("started");
  fflush(stdout);
#define IS(name) !strcmp(words[1], #name)
  if (IS(unused)) pause();
  omp_init_lock(&savings);
  omp_init_lock(&checking);
  if (IS(two_locks)) two_locks();
  if (IS(primary_skips_barrier)) mismatched_barrier(0, 2);
  if (IS(worker_skips_barrier)) mismatched_barrier(5, 12);
  if (IS(lock_across_barrier)) lock_across_barrier();
  if (IS(abandoned_lock)) abandoned_lock();
  if (IS(inlined)) inlined();
  if (IS(task_wants_parents_section)) task_wants_parents_section();
  if (IS(task_elsewhere_wants_parents_lock)) task_elsewhere_wants_parents_lock();
  if (IS(nested_reader)) nested_reader();
#ifdef __clang__
  if (IS(agent_wants_creators_lock)) agent_wants_creators_lock();
  if (IS(agents_read)) agents_read();
#endif
  if (IS(tasks_at_the_end)) tasks_at_the_end();
  if (IS(busy)) busy();
  if (IS(undumpable)) prctl(PR_SET_DUMPABLE, 0), puts("ready"), fflush(stdout), pause();
  return sink < 0;
}
