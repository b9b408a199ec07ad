// Runs one random nest of constructs for each seed from argv[1] up to argv[2]. All members of a team draw alike.
#include "checked.h"

typedef void Construct(uint64_t seed, int depth);
static int regions, tasks, sum;
static omp_lock_t lock;
static omp_nest_lock_t nest_lock;
static Construct in_task, in_team;

#define DRAW(limit) ((int)draw(&seed, limit))
// A different nest for each value of `salt`.
#define INNER(salt) in_task(seed * 31 + (salt), depth - 1)
#define CONSTRUCT(name) static void name(uint64_t seed, int depth)

// Constructs that any task may meet.

CONSTRUCT(region) {
  // Above eight threads, barriers and reductions go through a tree.
  int size = omp_get_level() == 0 && DRAW(8) == 0 ? 10 : 1 + DRAW(3), is_active = DRAW(4);
  bump(&regions);
#pragma omp parallel num_threads(size) if (is_active)
  in_team(seed, depth - 1);
}

CONSTRUCT(combined_loop) {
  int size = 1 + DRAW(3), total = 0;
  bump(&regions);
#pragma omp parallel for num_threads(size) schedule(dynamic, 2) reduction(+ : total)
  for (int i = 0; i < 3; i++) INNER(i), total++;
  CHECK_EQ(total, 3);
}

CONSTRUCT(combined_sections) {
  bump(&regions);
#pragma omp parallel sections num_threads(2)
  {
    INNER(0);
#pragma omp section
    check_me();
#pragma omp section
    check_me();
  }
}

CONSTRUCT(region_with_task_reduction) {
  int total = 0;
  bump(&regions);
#pragma omp parallel num_threads(2) reduction(task, + : total)
#pragma omp single nowait
  {
    bump(&tasks);
#pragma omp task in_reduction(+ : total)
    INNER(0), total++;
  }
  CHECK_EQ(total, 1);
}

// An optimizing compiler ends each of these bodies with a jump into the runtime.
CONSTRUCT(tail_calls) {
  bump(&regions);
#pragma omp parallel num_threads(2)
  {
    bump(&tasks);
#pragma omp task
    {
      check_me();
#pragma omp taskwait
    }
    omp_set_lock(&lock);
    omp_unset_lock(&lock);
  }
}

CONSTRUCT(cancelled_region) {
  int size = 1 + DRAW(3), canceller = DRAW(size);
  bump(&regions);
#pragma omp parallel num_threads(size)
  {
    INNER(omp_get_thread_num());
#pragma omp cancel parallel if (omp_get_thread_num() == canceller)
#pragma omp barrier
    check_me();
  }
}

CONSTRUCT(task) {
  int is_deferred = DRAW(3), is_final = DRAW(5) == 0;
  bump(&tasks);
#pragma omp task if (is_deferred) final(is_final)
  INNER(0);
}

CONSTRUCT(untied_task) {
  bump(&tasks);
#pragma omp task untied mergeable
  {
    INNER(0);
#pragma omp taskyield
    check_me();
  }
}

CONSTRUCT(dependent_tasks) {
  static char item;
  for (int i = 0; i < 5; i++) {
    int kind = DRAW(5), is_deferred = DRAW(6);
    if (kind < 4) bump(&tasks);
    if (kind < 2) {
#pragma omp task depend(in : item) if (is_deferred)
      check_me();
    } else if (kind == 2) {
#pragma omp task depend(mutexinoutset : item)
      check_me();
    } else if (kind == 3) {
#pragma omp task depend(inout : item) if (is_deferred)
      INNER(i);
    } else {
#pragma omp taskwait depend(in : item)
    }
  }
}

CONSTRUCT(detached_task) {
  omp_event_handle_t event;
  bump(&tasks);
#pragma omp task detach(event)
  check_me();
  if (DRAW(2)) sched_yield();
  omp_fulfill_event(event);
}

CONSTRUCT(taskloop) {
  int count = 1 + DRAW(3), total = 0;
  __atomic_fetch_add(&tasks, count, __ATOMIC_RELAXED);
  if (DRAW(2)) {
#pragma omp taskloop num_tasks(count) nogroup
    for (int i = 0; i < 3; i++) INNER(i);
  } else {
#pragma omp taskloop num_tasks(count) reduction(+ : total)
    for (int i = 0; i < 7; i++) check_me(), total++;
  }
}

CONSTRUCT(taskgroup) {
#pragma omp taskgroup
  {
    bump(&tasks);
#pragma omp task
    {
#pragma omp cancel taskgroup if (seed % 4 == 0)
    }
    INNER(0);
  }
}

CONSTRUCT(waits) {
#pragma omp taskyield
#pragma omp flush
#pragma omp taskwait
}

CONSTRUCT(mutexes) {
  static long double wide;
#pragma omp critical
  check_me();
#pragma omp atomic
  wide += 1;
  if (!omp_test_lock(&lock)) omp_set_lock(&lock);
  omp_set_nest_lock(&nest_lock);
  omp_test_nest_lock(&nest_lock);
  check_me();
  omp_unset_nest_lock(&nest_lock);
  omp_unset_lock(&lock);
  omp_unset_nest_lock(&nest_lock);
}

// Constructs that a whole team meets.

CONSTRUCT(static_loop) {
  int trips = DRAW(5), chunk = 1 + DRAW(2);
#pragma omp for schedule(static, chunk) nowait
  for (int i = 0; i < trips; i++) INNER(i);
#pragma omp for schedule(static) reduction(+ : sum)
  for (int i = 0; i < trips; i++) check_me();
}

CONSTRUCT(runtime_loop) {
  int trips = DRAW(3) ? DRAW(40) : 0;
  omp_set_schedule((omp_sched_t)(1 + DRAW(4)), DRAW(4));
#pragma omp for schedule(runtime) nowait
  for (int i = 0; i < trips; i++)
    if (i % 16 == 0) INNER(i);
}

CONSTRUCT(ordered_loops) {
#pragma omp for schedule(dynamic) ordered
  for (int i = 0; i < 4; i++) {
#pragma omp ordered
    check_me();
  }
#pragma omp for schedule(dynamic) ordered(1)
  for (int i = 0; i < 4; i++) {
#pragma omp ordered depend(sink : i - 1)
    check_me();
#pragma omp ordered depend(source)
  }
}

CONSTRUCT(cancelled_loop) {
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 8; i++) {
#pragma omp cancel for if (i == 2)
#pragma omp cancellation point for
  }
}

CONSTRUCT(loop_with_task_reduction) {
#pragma omp for schedule(dynamic) reduction(task, + : sum)
  for (int i = 0; i < 3; i++) {
    bump(&tasks);
#pragma omp task in_reduction(+ : sum)
    check_me();
  }
}

CONSTRUCT(sections) {
#pragma omp sections
  {
    INNER(0);
#pragma omp section
    INNER(1);
#pragma omp section
    check_me();
  }
}

CONSTRUCT(single) {
  int value = 0;
  if (DRAW(3)) {
#pragma omp single nowait
    INNER(0);
  } else {
#pragma omp single copyprivate(value)
    INNER(value = 1);
  }
}

CONSTRUCT(masked) {
#pragma omp masked
  INNER(0);
}

CONSTRUCT(barrier) {
#pragma omp barrier
}

CONSTRUCT(team_taskgroup) {
#pragma omp taskgroup
  in_team(seed, depth - 1);
}

CONSTRUCT(own_work) { in_task(seed + omp_get_thread_num(), depth); }

static void run_some(Construct *const *choices, int count, int most, uint64_t seed, int depth) {
  check_me();
  for (int left = depth > 0 ? 1 + DRAW(most) : 0; left > 0; left--) {
    Construct *construct = choices[DRAW(count)];
    construct(seed ^ 0x5bd1e995, depth);
    check_me();
  }
}

CONSTRUCT(in_task) {
  static Construct *const choices[] = {
      region, region,      region,          combined_loop, combined_sections, cancelled_region, tail_calls, task,
      task,   untied_task, dependent_tasks, detached_task, taskloop,          taskgroup,        waits,      mutexes,
      region_with_task_reduction};
  run_some(choices, LENGTH(choices), 2, seed, depth);
}

CONSTRUCT(in_team) {
  static Construct *const choices[] = {static_loop,    runtime_loop, ordered_loops, cancelled_loop, sections,
                                       single,         single,       masked,        barrier,        team_taskgroup,
                                       team_taskgroup, own_work,     own_work,      loop_with_task_reduction};
  run_some(choices, LENGTH(choices), 3, seed, depth);
}

static void league(uint64_t seed) {
  int teams = 1 + DRAW(4);
  bump(&regions);
#pragma omp teams num_teams(teams)
#pragma omp distribute
  for (int i = 0; i < 3; i++) {
    bump(&regions);
#pragma omp parallel num_threads(2)
    in_team(seed + i, 2);
  }
}

int main(int argc, char **argv) {
  CHECK_EQ(argc, 3);
  introduce_program();
  omp_set_max_active_levels(3);
  omp_init_lock(&lock);
  omp_init_nest_lock(&nest_lock);
  for (int seed = atoi(argv[1]); seed < atoi(argv[2]); seed++) {
    fprintf(stderr, "\rseed %d ", seed);
#pragma omp taskgroup
    (seed % 4 == 0 ? in_task : seed % 4 == 1 ? in_team : region)(seed * 0x9e3779b97f4a7c15, 5);
    if (seed % 16 == 0) league(seed);
    CHECK_EQ(omp_control_tool(COUNT_REGIONS, 0, NULL), regions);
    CHECK_EQ(omp_control_tool(COUNT_TASKS, 0, NULL), tasks);
  }
  omp_destroy_nest_lock(&nest_lock);
  omp_destroy_lock(&lock);
}
