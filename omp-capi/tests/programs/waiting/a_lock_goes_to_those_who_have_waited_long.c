// A thread frees a lock and sets it again with no pause. All that have slept on it for long must get their turns first.
// threads: 2 3 12
#include "sleepers.h"

// Far more than makes a waiter starve. A longer pause changes nothing.
enum { LONG_HOLD = 10000 };

static omp_lock_t lock;
static omp_nest_lock_t nest_lock;

static void with_lock(void (*body)(void)) { omp_set_lock(&lock), body(), omp_unset_lock(&lock); }

static void with_nest_lock(void (*body)(void)) {
  omp_set_nest_lock(&nest_lock), body(), omp_unset_nest_lock(&nest_lock);
}

static void in_critical(void (*body)(void)) {
#pragma omp critical
  body();
}

static int is_held, turns;

static void starve_the_others(void) { bump(&is_held), await_sleepers(), usleep(LONG_HOLD); }
static void take_turn(void) { turns++, usleep(LONG_HOLD); }
static void count_turns(void) { CHECK_EQ(turns, omp_get_num_threads() - 1); }

int main(void) {
  void (*const kinds[])(void (*)(void)) = {with_lock, with_nest_lock, in_critical};
  omp_init_lock(&lock), omp_init_nest_lock(&nest_lock);
  for (int kind = 0; kind < LENGTH(kinds); kind++) {
    is_held = turns = 0;
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
      kinds[kind](starve_the_others);
      kinds[kind](count_turns);
    } else {
      await(&is_held, 1), announce();
      kinds[kind](take_turn);
    }
  }
}
