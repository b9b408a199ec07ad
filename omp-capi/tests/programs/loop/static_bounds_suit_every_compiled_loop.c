// threads: 1 2 3 7
// Compilers put different loops around a static schedule's one call. Each must run every iteration once.
#include "check.h"

enum { MOST = 40 };
static int runs[MOST], last;

static void run(long long iteration, int trips) {
  CHECK(iteration >= 0 && iteration < trips);
  bump(&runs[iteration]);
}

#define LOOP(type, ...) \
  last = -1; \
  PRAGMA(omp __VA_ARGS__ lastprivate(last)) \
  for (type i = 0; i < (type)trips; i++) run(i, trips), last = i; \
  CHECK_ALL(runs, trips, 1); \
  CHECK(trips == 0 || last == trips - 1);

#define LOOPS(...) \
  LOOP(int, __VA_ARGS__) LOOP(unsigned, __VA_ARGS__) LOOP(long, __VA_ARGS__) LOOP(unsigned long long, __VA_ARGS__)

static void in_a_team(int trips, int chunk) {
  LOOPS(parallel for schedule(static))
  LOOPS(parallel for schedule(static, 1))
  LOOPS(parallel for schedule(static, chunk))
  LOOPS(parallel for simd schedule(simd : static, chunk))
}

static void in_a_league(int trips, int chunk, int teams, int threads) {
  LOOPS(teams distribute num_teams(teams))
  LOOPS(teams distribute num_teams(teams) dist_schedule(static, chunk))
#define COMBINED teams distribute parallel for num_teams(teams) num_threads(threads)
  LOOPS(COMBINED)
  LOOPS(COMBINED schedule(static, 1))
  LOOPS(COMBINED schedule(static, chunk))
  LOOPS(COMBINED dist_schedule(static, chunk))
  LOOPS(COMBINED dist_schedule(static, chunk) schedule(static, 1))
  LOOPS(COMBINED dist_schedule(static, chunk) schedule(static, 2))
}

int main(void) {
  static const int lengths[] = {0, 1, 2, 3, 5, 8, MOST}, chunks[] = {1, 3, 1 << 20};
  // The first round comes before any `distribute`, and the second after.
  for (int round = 0; round < 2; round++)
    for (int i = 0; i < LENGTH(lengths); i++)
      for (int j = 0; j < LENGTH(chunks); j++) {
        in_a_team(lengths[i], chunks[j]);
        if (round) in_a_league(lengths[i], chunks[j], 1 + (i + j) % 3 * 2, omp_get_max_threads());
      }
}
