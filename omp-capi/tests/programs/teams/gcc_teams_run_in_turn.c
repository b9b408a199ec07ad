// compilers: gcc
// threads: 1 4
// libgomp runs one team at a time, each with all the threads. So its programs may keep state by thread number.
#include "check.h"

static int finished;

int main(void) {
  int threads = omp_get_max_threads();
#pragma omp teams
#pragma omp parallel
  {
    CHECK_EQ(omp_get_num_teams(), 3);
    CHECK_EQ(omp_get_num_threads(), threads);
    CHECK_EQ(bump(&finished) / threads, omp_get_team_num());
  }
  CHECK_EQ(finished, 3 * threads);
}
