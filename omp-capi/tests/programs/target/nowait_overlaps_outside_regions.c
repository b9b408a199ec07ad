// compilers: clang
// threads: 1 4
// omp-target's tests run this on devices too, also from gcc. Those share the host's addresses.
#include "../agents.h"

static int arrived, done;

static void overlap(int regions) {
  int *count = &arrived, *ended = &done;
  arrived = done = 0;
  for (int i = 0; i < regions; i++) {
#pragma omp target nowait is_device_ptr(count, ended)
    meet(count, regions + 1), bump(ended);
  }
  meet(count, regions + 1);
}

static void each_wait_covers_the_regions(void) {
  overlap(8);
#pragma omp taskwait
  CHECK_EQ(peek(&done), 8);
#pragma omp taskgroup
  overlap(2);
  CHECK_EQ(peek(&done), 2);
  for (int i = 0; i < 20; i++) {
    overlap(3);
#pragma omp barrier
    CHECK_EQ(peek(&done), 3);
  }
#pragma omp parallel num_threads(1)
  overlap(2);
  CHECK_EQ(peek(&done), 2);
}

static void a_parallel_region_runs_meanwhile(void) {
  int *count = &arrived;
  arrived = 0;
#pragma omp target nowait is_device_ptr(count)
  meet(count, 2);
  check_region(3);
  meet(count, 2);
#pragma omp taskwait
}

static void chains_keep_their_order(void) {
  static int steps[3];
  for (int i = 0; i < 900; i++) {
    int *step = &steps[i % 3];
    if (i % 7 < 5) {
#pragma omp target nowait depend(inout : step[0]) is_device_ptr(step)
      *step += *step == i / 3;
    } else {
#pragma omp task depend(inout : step[0]) if (i % 5)
      CHECK_EQ((*step)++, i / 3);
    }
    if (i % 100 == 99) {
#pragma omp taskwait depend(in : step[0])
      CHECK_EQ(*step, i / 3 + 1);
    }
  }
#pragma omp taskwait
  CHECK_ALL(steps, 3, 300);
}

// Whether a free agent runs it, or the thread that waits for it.
static void a_region_is_a_team_of_one(int is_left_to_an_agent) {
  int *sum = &done, *count = &arrived;
  arrived = done = 0;
#pragma omp target nowait is_device_ptr(sum, count)
  {
    if (omp_get_thread_num() == 0 && omp_get_num_threads() == 1 && omp_get_level() == 0) bump(sum);
#pragma omp for
    for (int i = 0; i < 10; i++) bump(sum);
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 10; i++) bump(sum);
#pragma omp single
#pragma omp task
    bump(sum);
#pragma omp master
    bump(sum);
#pragma omp parallel num_threads(2)
    bump(sum);
    bump(count);
  }
  sleep_until(count, is_left_to_an_agent);
#pragma omp taskwait
  CHECK_EQ(done, 25);
}

static void leave_a_chain(int *steps) {
  for (int i = 0; i < 2; i++) {
#pragma omp target nowait depend(inout : steps[0]) is_device_ptr(steps)
    usleep(20000), bump(steps);
#pragma omp task depend(inout : steps[0])
    bump(steps);
  }
}

static void *end_without_waiting(void *steps) { return leave_a_chain(steps), NULL; }

static void overlap_and_wait(void) {
  overlap(2);
#pragma omp taskwait
}

static int steps_at_exit = 4;
static void check_at_exit(void) { CHECK_EQ(peek(&steps_at_exit), 4); }

int main(int argc, char **argv) {
  atexit(check_at_exit);
  each_wait_covers_the_regions();
  a_parallel_region_runs_meanwhile();
  chains_keep_their_order();
  for (int i = 0; i < 20; i++) a_region_is_a_team_of_one(i % 2);
  for (int i = 0; i < 3; i++) {
    int steps = 0;
    pthread_join(start_thread(end_without_waiting, &steps), NULL);
    CHECK_EQ(steps, 4);
  }
  if (argc == 1) {
    CHECK_EQ(omp_pause_resource(omp_pause_soft, omp_get_initial_device()), 0);
    overlap_and_wait();
    CHECK_EQ(omp_pause_resource(omp_pause_hard, omp_get_initial_device()), 0);
    overlap_and_wait();
  }
  steps_at_exit = 0;
  leave_a_chain(&steps_at_exit);
}
