// In each part, a task that the waiter could run waits for what comes after the wait.
// compilers: gcc
// threads: 1 2 3 9
// env: OMP_MAX_TASK_PRIORITY=1
#include "meeting.h"

static int is_open, data;

static void a_grandchild_outlives_taskwait(void) {
#pragma omp task
  usleep(2000);
#pragma omp task
  {
#pragma omp task
    sleep_until(&is_open, 1);
  }
#pragma omp taskwait
}

static void an_urgent_child_is_outside_the_taskloop(void) {
#pragma omp task priority(1)
  sleep_until(&is_open, 1);
#pragma omp taskloop grainsize(1)
  for (int i = 0; i < 20; i++) bump(&data);
}

static void the_group_needs_one_outsider_and_not_another(void) {
#pragma omp task depend(out : data)
  bump(&data);
#pragma omp task depend(in : data) priority(1)
  sleep_until(&is_open, 1);
#pragma omp taskgroup
  {
#pragma omp task depend(in : data)
    peek(&data);
  }
}

static void a_newer_child_is_not_awaited(void) {
#pragma omp task depend(out : data)
  bump(&data);
#pragma omp task
  sleep_until(&is_open, 1);
#pragma omp taskwait depend(in : data)
}

static void run(void (*part)(void)) {
  is_open = 0;
#pragma omp parallel
  // No thread is idle.
  if (omp_get_thread_num() == 0) part(), bump(&is_open);
  else sleep_until(&is_open, 1);
}

#define RUN(part) (strcpy(scene, #part), run(part))

int main(void) {
  RUN(a_grandchild_outlives_taskwait);
  RUN(an_urgent_child_is_outside_the_taskloop);
  RUN(the_group_needs_one_outsider_and_not_another);
  RUN(a_newer_child_is_not_awaited);
}
