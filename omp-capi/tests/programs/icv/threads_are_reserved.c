// compilers: clang
// flags: -fopenmp-version=60
// threads: 4
// env: TEAM=4 AGENTS=0 ALONE=3
// env: TEAM=4 AGENTS=2 ALONE=3 OMP_THREADS_RESERVE=Free_Agent(2)
// env: TEAM=3 AGENTS=2 ALONE=3 OMP_THREADS_RESERVE=free_agent(2) OMP_THREAD_LIMIT=5
// env: TEAM=4 AGENTS=0 ALONE=1 OMP_THREADS_RESERVE=structured(3) OMP_THREAD_LIMIT=4
// env: TEAM=3 AGENTS=1 ALONE=1 OMP_THREADS_RESERVE=structured(3),free_agent(9) OMP_THREAD_LIMIT=4
// env: TEAM=1 AGENTS=0 ALONE=0 OMP_THREAD_LIMIT=1
// env: TEAM=4 AGENTS=0 ALONE=3 OMP_THREADS_RESERVE=free_agent(two)
#include "../agents.h"

static int given(const char *name) { return atoi(getenv(name)); }

// No member takes a task until that many agents are in one, and no further agent has come.
static void check_agents(int expected) {
  int agents = 0, is_open = 0;
  for (int i = 0; i < expected + 3; i++) {
#pragma omp task threadset(omp_pool) shared(agents, is_open)
    if (omp_is_free_agent()) bump(&agents), sleep_until(&is_open, 1);
  }
  sleep_until(&agents, expected);
  usleep(20000);
  CHECK_EQ(peek(&agents), expected);
  bump(&is_open);
#pragma omp taskwait
}

int main(void) {
  check_agents(given("ALONE"));
  int is_done = 0;
#pragma omp parallel
  {
    CHECK_EQ(omp_get_num_threads(), given("TEAM"));
#pragma omp master
    check_agents(given("AGENTS")), bump(&is_done);
    sleep_until(&is_done, 1);
  }
}
