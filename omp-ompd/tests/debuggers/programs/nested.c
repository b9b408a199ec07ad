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
}
