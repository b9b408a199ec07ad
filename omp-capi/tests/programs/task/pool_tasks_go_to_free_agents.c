// compilers: clang
// flags: -fopenmp-version=60
// threads: 3 7
#include "../agents.h"

static void (*on_each_task)(void);

// Runs `body` on as many free agents as the team can have, all at one time.
static void on_agents(int count, void (*body)(void)) {
  int arrived = 0, ended = 0, level = omp_get_level(), size = omp_get_num_threads();
  for (int i = 0; i < count; i++) {
#pragma omp task threadset(omp_pool) shared(arrived, ended)
    {
      meet(&arrived, count);
      CHECK(omp_is_free_agent() && omp_ancestor_is_free_agent(level) && omp_in_explicit_task());
      CHECK(!omp_ancestor_is_free_agent(level - 1) && !omp_ancestor_is_free_agent(level + 1));
      CHECK(omp_is_free_agent_() && omp_ancestor_is_free_agent_(&level));
      CHECK_EQ(omp_get_thread_num(), UNASSIGNED);
      CHECK_EQ(omp_get_ancestor_thread_num(level), UNASSIGNED);
      CHECK_EQ(omp_get_num_threads(), size);
      CHECK_EQ(omp_get_level(), level);
      if (on_each_task) on_each_task();
      body();
      bump(&ended);
    }
  }
  sleep_until(&ended, count);
#pragma omp taskwait
}

static void start_a_region(void) {
  int level = omp_get_level();
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  {
    CHECK(!omp_is_free_agent() && omp_ancestor_is_free_agent(level) && omp_get_thread_num() >= 0);
    CHECK_EQ(omp_get_ancestor_thread_num(level), UNASSIGNED);
  }
}

static void reduce(void) {
  int sum = 0;
#pragma omp taskloop threadset(omp_pool) reduction(+ : sum)
  for (int i = 1; i <= 100; i++) sum += i;
  CHECK_EQ(sum, 5050);
}

static void use_a_lock_and_the_affinity_format(void) {
  static volatile int counter;
  char text[16];
#pragma omp critical
  bump_unprotected(&counter);
  omp_capture_affinity(text, sizeof text, "%n");
  CHECK(!strcmp(text, "-2"));
}

static int fib(int n) {
  int a, b;
  if (n < 2) return n;
#pragma omp task threadset(omp_pool) shared(a)
  a = fib(n - 1);
#pragma omp task shared(b) untied
  b = fib(n - 2);
#pragma omp taskwait
  return a + b;
}

static void recurse(void) { CHECK_EQ(fib(13), 233); }

// A few tasks are made in turn, and many as they are needed.
static void a_taskloop_reaches(int threads, int tasks) {
  int arrived = 0, runs[100] = {0};
#pragma omp taskloop threadset(omp_pool) num_tasks(tasks) shared(arrived, runs)
  for (int i = 0; i < tasks; i++) meet(&arrived, threads), bump(&runs[i]);
  CHECK_ALL(runs, tasks, 1);
}

static void other_tasks_stay_in_the_team(void) {
  static int order;
  order = 0;
#pragma omp taskgroup
  for (int i = 0; i < 100; i += 2) {
#pragma omp task threadset(omp_pool) depend(inout : order)
    CHECK_EQ(order++, i);
#pragma omp task threadset(omp_team) depend(inout : order)
    CHECK(!omp_is_free_agent() && order++ == i + 1);
  }
#pragma omp taskloop num_tasks(50)
  for (int i = 0; i < 50; i++) CHECK(!omp_is_free_agent());
#pragma omp task threadset(omp_pool) if (0)
  CHECK(!omp_is_free_agent());
}

static void use_agents(int count) {
  void (*bodies[])(void) = {start_a_region, reduce, use_a_lock_and_the_affinity_format, recurse};
  for (int i = 0; i < LENGTH(bodies); i++) on_agents(count, bodies[i]), other_tasks_stay_in_the_team();
  a_taskloop_reaches(count + 1, count + 1);
  a_taskloop_reaches(count + 1, 100);
  reduce();
  recurse();
}

static void in_teams_of_several_sizes(void) {
  int threads = omp_get_max_threads();
  for (int round = 0; round < 5; round++) {
    use_agents(threads - 1);
    for (int size = 1; size < threads; size += 1 + round % 2) {
      int is_done = 0;
#pragma omp parallel num_threads(size)
      {
        // The others must not take the tasks that are meant for agents.
#pragma omp master
        use_agents(threads - size), bump(&is_done);
        sleep_until(&is_done, 1);
#pragma omp barrier
        recurse();
#pragma omp barrier
#pragma omp single
        other_tasks_stay_in_the_team();
      }
    }
#pragma omp parallel
    for (int i = 0; i < 20; i++) {
#pragma omp task threadset(omp_pool)
      CHECK(!omp_is_free_agent());
    }
  }
}

#ifndef HAS_MAIN
int main(void) {
  CHECK(!omp_is_free_agent() && !omp_ancestor_is_free_agent(0));
  in_teams_of_several_sizes();
  int runs = 0;
#pragma omp taskloop nogroup num_tasks(50) shared(runs)
  for (int i = 0; i < 50; i++) runs++;
  CHECK_EQ(runs, 50);
}
#endif
