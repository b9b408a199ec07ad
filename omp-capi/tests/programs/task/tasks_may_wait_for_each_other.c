// OpenMP does not promise that these end, but they do on libomp and libgomp.
// threads: 2 3 7 64
#include "meeting.h"

static void tiny_tasks(void) {
  for (int i = 0; i < 3000; i++) {
#pragma omp task
    peek(&i);
  }
#pragma omp taskwait
}

// Far more tasks than threads, so they must start nearly in order.
static void each_waits_for_the_one_before(void) {
  int finished = 0;
#pragma omp parallel
#pragma omp single
  {
    tiny_tasks();
    for (int i = 0; i < 100; i++) {
#pragma omp task
      sleep_until(&finished, i), bump(&finished);
    }
  }
  CHECK_EQ(finished, 100);
}

static void all_wait_for_their_creator(void) {
  int is_open = 0, finished = 0;
#pragma omp parallel
#pragma omp single
  {
    tiny_tasks();
    for (int i = 0; i < 120; i++) {
#pragma omp task
      sleep_until(&is_open, 1), bump(&finished);
    }
    bump(&is_open);
  }
  CHECK_EQ(finished, 120);
}

static void the_creator_waits_for_each_at_no_scheduling_point(void) {
  int finished = 0;
#pragma omp parallel
#pragma omp single
  for (int i = 1; i <= 50; i++) {
    if (i % 10 == 0) tiny_tasks();
#pragma omp task
    bump(&finished);
    sleep_until(&finished, i);
  }
}

static void count_in_critical(int *count) {
#pragma omp critical
  ++*count;
}

static void a_flood_wants_its_creators_lock(void) {
  int finished = 0;
#pragma omp parallel
#pragma omp single
#pragma omp critical
  for (int i = 0; i < 10000; i++) {
#pragma omp task
    count_in_critical(&finished);
  }
  CHECK_EQ(finished, 10000);
}

#define RUN(part) (strcpy(scene, #part), part())

int main(void) {
  RUN(each_waits_for_the_one_before);
  RUN(all_wait_for_their_creator);
  RUN(the_creator_waits_for_each_at_no_scheduling_point);
  RUN(a_flood_wants_its_creators_lock);
}
