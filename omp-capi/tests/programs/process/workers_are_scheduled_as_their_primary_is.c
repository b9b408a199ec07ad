// threads: 2
// env: OMP_MAX_ACTIVE_LEVELS=2
// Side threads change themselves or their workers, and take turns with threads that have not.
#include "masks.h"

static int nice_value(void) { return getpriority(PRIO_PROCESS, gettid()); }

static void *check_nested_teams(void *unused) {
  cpu_set_t mask = own_mask();
  int nice = nice_value(), policy = sched_getscheduler(0);
#pragma omp parallel
#pragma omp parallel
  {
    CHECK_EQ(omp_get_num_threads(), 2);
    CHECK(has_mask(mask));
    CHECK_EQ(nice_value(), nice);
    CHECK_EQ(sched_getscheduler(0), policy);
  }
  return unused;
}

static void *pinned(void *unused) { return pin(), check_nested_teams(unused); }

static void *demoted(void *unused) {
  CHECK_EQ(setpriority(PRIO_PROCESS, gettid(), 19), 0);
  return check_nested_teams(unused);
}

static void *in_the_background(void *unused) {
  CHECK_EQ(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), 0);
  return check_nested_teams(unused);
}

static void *changes_its_workers(void *unused) {
#pragma omp parallel num_threads(3)
  pin(), setpriority(PRIO_PROCESS, gettid(), 18);
  return unused;
}

int main(void) {
  void *(*const kinds[])(void *) = {pinned, demoted, in_the_background, changes_its_workers};
  for (int round = 0; round < 100; round++) {
    on_a_side_thread(kinds[round % LENGTH(kinds)]);
    on_a_side_thread(check_nested_teams);
  }
  check_nested_teams(NULL);
  // Workers that suit nobody do not pile up. They end in their own time.
  for (int wait = 0; wait < 1000 && status_field("Threads:") > 10; wait++) usleep(10000);
  CHECK_AT_MOST(status_field("Threads:"), 10);
}
