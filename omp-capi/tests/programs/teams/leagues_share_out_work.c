// env: OMP_PROC_BIND=false
// env: OMP_PROC_BIND=close OMP_THREAD_LIMIT=4
#include "check.h"

#define TRIPS 1000
static int runs[TRIPS];

static void each_team_is_a_fresh_start(int teams) {
#pragma omp teams num_teams(teams) thread_limit(3)
  {
    int num = omp_get_team_num();
    bump(&runs[num]);
#pragma omp parallel num_threads(5)
    {
      CHECK_EQ(omp_get_team_num(), num);
      CHECK_EQ(omp_get_num_teams(), teams);
      CHECK_EQ(omp_get_level(), 1);
      CHECK_EQ(omp_get_team_size(0), 1);
      CHECK_EQ(omp_get_thread_limit(), 3);
      CHECK_EQ(omp_get_num_threads(), 3);
    }
  }
  CHECK_ALL(runs, teams, 1);
}

static void loops_and_reductions_span_the_league(int teams) {
  long sum = 0;
  int last = -1;
#pragma omp teams distribute parallel for num_teams(teams) reduction(+ : sum) lastprivate(last)
  for (int i = 0; i < TRIPS; i++) bump(&runs[i]), sum += i, last = i;
#pragma omp teams distribute num_teams(teams) dist_schedule(static, 7) reduction(+ : sum)
  for (int i = 0; i < TRIPS; i++) bump(&runs[i]), sum += i, CHECK(omp_get_team_num() == i / 7 % teams);
  CHECK_ALL(runs, TRIPS, 2);
  CHECK_EQ(sum, TRIPS * (TRIPS - 1));
  CHECK_EQ(last, TRIPS - 1);
}

int main(void) {
  int sizes[] = {1, 2, 5, 3, 200};
  for (int i = 0; i < LENGTH(sizes); i++) {
    if (sizes[i] < 10) each_team_is_a_fresh_start(sizes[i]);
    loops_and_reductions_span_the_league(sizes[i]);
  }
  CHECK_EQ(omp_get_num_teams(), 1);

  omp_set_num_teams(4);
  omp_set_teams_thread_limit(2);
#pragma omp teams
#pragma omp parallel num_threads(3)
  bump(&runs[omp_get_team_num()]);
  CHECK_ALL(runs, omp_get_max_teams(), 2);
}
