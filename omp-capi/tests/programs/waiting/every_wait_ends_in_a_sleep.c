// The first thread holds the others up until it has seen them all asleep.
// threads: 2 3 12
#include "sleepers.h"

static int is_first(void) { return omp_get_thread_num() == 0; }
static void hold_up(void) { is_first() ? await_sleepers() : announce(); }

static void barrier(void) {
  hold_up();
#pragma omp barrier
}

static void critical(void) {
  static int is_held;
  if (!is_first()) await(&is_held, 1), announce();
#pragma omp critical
  if (is_first()) bump(&is_held), await_sleepers();
}

static void ordered(void) {
#pragma omp for ordered schedule(static, 1)
  for (int i = 0; i < omp_get_num_threads(); i++) {
    hold_up();
#pragma omp ordered
    peek(&i);
  }
}

static void doacross(void) {
  int threads = omp_get_num_threads();
#pragma omp for ordered(1) schedule(static, 1)
  for (int i = 0; i < threads; i++) {
    hold_up();
#pragma omp ordered depend(sink : i - 1)
#pragma omp ordered depend(source)
  }
}

static void reduction(void) {
  static int sum;
#pragma omp for reduction(+ : sum) schedule(static, 1)
  for (int i = 0; i < omp_get_num_threads(); i++) hold_up(), sum++;
  CHECK_EQ(sum, omp_get_num_threads());
}

static void dynamic_loop(void) {
  static int is_inside;
  if (!is_first()) await(&is_inside, 1), announce();
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 2000; i++)
    if (is_first() && !peek(&is_inside)) bump(&is_inside), await_sleepers();
}

// The last thread waits for a child that the first has taken.
static void taskwait(void) {
  static int has_started, is_over;
  int is_last = omp_get_thread_num() == omp_get_num_threads() - 1;
  if (is_last) {
#pragma omp task
    bump(&has_started), await_sleepers(), bump(&is_over);
  }
  if (!is_first()) await(&has_started, 1), announce();
  if (is_last) {
#pragma omp taskwait
    CHECK(peek(&is_over));
  }
}

#define RUN(part) \
  strcpy(scene, #part); \
  PRAGMA(omp parallel) part()

int main(void) {
  RUN(barrier);
  RUN(critical);
  RUN(ordered);
  RUN(doacross);
  RUN(reduction);
  RUN(dynamic_loop);
  RUN(taskwait);
}
