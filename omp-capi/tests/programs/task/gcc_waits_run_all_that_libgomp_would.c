// In each part, the wait ends only if its thread runs a task that it does not cover.
// compilers: gcc
// threads: 1 2 3 9
#include "meeting.h"

static int is_open, data;

static void a_child_outside_a_blocked_group_fulfils_its_event(void) {
  omp_event_handle_t event;
#pragma omp task detach(event) depend(out : data)
  bump(&data);
#pragma omp task
  omp_fulfill_event(event);
#pragma omp taskgroup
  {
#pragma omp task depend(in : data)
    peek(&data);
  }
}

// libgomp runs that grandchild as it is created.
static void a_grandchild_in_a_flood_fulfils_an_event(void) {
  omp_event_handle_t event;
#pragma omp task detach(event)
  bump(&data);
#pragma omp task
  {
    for (int i = 0; i < 70 * omp_get_num_threads(); i++) {
#pragma omp task
      bump(&data);
    }
#pragma omp task
    omp_fulfill_event(event);
  }
#pragma omp taskwait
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
  RUN(a_child_outside_a_blocked_group_fulfils_its_event);
  RUN(a_grandchild_in_a_flood_fulfils_an_event);
}
