// threads: 3
// env: OMP_PROC_BIND=false
// env: OMP_PROC_BIND=spread OMP_PLACES=threads
#include "process.h"

static cpu_set_t last_cpu;

static void child(void) {
  CHECK_EQ(sched_setaffinity(0, sizeof last_cpu, &last_cpu), 0);
#pragma omp parallel
  {
    cpu_set_t own;
    sched_getaffinity(0, sizeof own, &own);
    CHECK(CPU_EQUAL(&own, &last_cpu));
  }
  CHECK_EQ(omp_get_num_procs(), 1);
}

int main(void) {
  cpu_set_t all;
  sched_getaffinity(0, sizeof all, &all);
  int cpu = CPU_SETSIZE - 1;
  while (!CPU_ISSET(cpu, &all)) cpu--;
  CPU_SET(cpu, &last_cpu);
  check_region(3);
  CHECK_EQ(in_child(child), 0);
}
