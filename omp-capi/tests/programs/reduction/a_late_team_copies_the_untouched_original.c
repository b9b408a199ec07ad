// One team of a league reads `omp_orig` only after all others have reached the end of the construct.
// compilers: clang
// threads: 4 7 64
#include "meeting.h"

static int late_team, finished;

static long copy(long *original) {
  if (omp_get_team_num() == late_team) sleep_until(&finished, omp_get_num_teams() - 1), usleep(3000);
  return __atomic_load_n(original, __ATOMIC_RELAXED);
}
#pragma omp declare reduction(plus : long : omp_out += omp_in) initializer(omp_priv = copy(&omp_orig))

int main(void) {
  for (int teams = 2; teams <= 4; teams++)
    for (late_team = 0; late_team < teams; late_team++) {
      long count = 0;
      finished = 0;
#pragma omp teams num_teams(teams) reduction(plus : count)
      count++, bump(&finished);
      CHECK_EQ(count, teams);
    }
}
