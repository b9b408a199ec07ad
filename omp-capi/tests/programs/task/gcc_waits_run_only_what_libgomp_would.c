// In each part, a task that the waiter could run waits for what comes after the wait.
// compilers: gcc
// threads: 1 2 3 9
// env: OMP_MAX_TASK_PRIORITY=1
#include <pthread.h>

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

static void the_root_of_a_large_graph_waits_for_its_creator(void) {
#pragma omp task depend(out : data)
  sleep_until(&is_open, 1);
  for (int i = 0; i < 20000; i++) {
#pragma omp task depend(in : data)
    peek(&data);
  }
}

static void waits_if(int waits) {
#pragma omp task
  {
#pragma omp task
    if (!waits) sleep_until(&is_open, 1);
    if (waits) {
#pragma omp taskwait
    }
  }
}

static void a_function_waits_for_its_child_only_sometimes(void) {
  waits_if(1);
#pragma omp taskwait
#pragma omp task
  usleep(2000);
  waits_if(0);
#pragma omp taskwait
}

static void a_child_outlives_taskyield(void) {
#pragma omp task
  sleep_until(&is_open, 1);
  for (int i = 0; i < 1000; i++) {
#pragma omp taskyield
  }
}

static void *fulfil_late(void *event) {
  usleep(150000);
  omp_fulfill_event(*(omp_event_handle_t *)event);
  return NULL;
}

static void the_group_waits_long_for_an_event(void) {
  omp_event_handle_t event;
  pthread_t thread;
#pragma omp task depend(out : data)
  sleep_until(&is_open, 1);
#pragma omp taskgroup
  {
#pragma omp task detach(event)
    peek(&data);
    CHECK_EQ(pthread_create(&thread, NULL, fulfil_late, &event), 0);
  }
  pthread_join(thread, NULL);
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
  RUN(a_function_waits_for_its_child_only_sometimes);
  RUN(the_root_of_a_large_graph_waits_for_its_creator);
  RUN(a_child_outlives_taskyield);
  RUN(the_group_waits_long_for_an_event);
}
