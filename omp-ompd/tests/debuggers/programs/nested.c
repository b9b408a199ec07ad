// Nested teams, serialized regions in them, and tasks of each kind in those.

#include <omp.h>

static volatile int sink;

__attribute__((noinline)) void innermost(void) { sink++; }

static void make_tasks(void) {
#pragma omp task
  {
#pragma omp task if (0)
    innermost();
#pragma omp task final(1) untied
    {
#pragma omp task
      sink++;
    }
#pragma omp taskwait
  }
#pragma omp taskwait
}

int main(void) {
  omp_set_max_active_levels(2);
  omp_set_schedule(omp_sched_guided, 7);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(3)
  {
#pragma omp barrier
#pragma omp parallel if (0)
#pragma omp parallel num_threads(1)
    make_tasks();
#pragma omp for schedule(dynamic)
    for (int index = 0; index < 6; index++) {
#pragma omp critical
      sink++;
    }
#pragma omp taskgroup
    make_tasks();
  }
#if _OPENMP > 202111
  void use_free_agents(void);
  use_free_agents();
#endif
}

#if _OPENMP > 202111
#include <sched.h>

static void use_a_free_agent(void) {
  static _Atomic int has_run;
  has_run = 0;
#pragma omp task threadset(omp_pool)
  {
    make_tasks();
#pragma omp parallel num_threads(2)
    make_tasks();
    has_run = 1;
  }
  while (!has_run) sched_yield();
#pragma omp taskwait
}

void use_free_agents(void) {
  omp_set_num_threads(3);
  use_a_free_agent();
  static _Atomic int is_done;
#pragma omp parallel num_threads(2)
  {
#pragma omp master
    use_a_free_agent(), is_done = 1;
    while (!is_done) sched_yield();
  }
}
#endif
