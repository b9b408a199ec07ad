// single, copyprivate, master and masked each pick one thread, and the right one.
#include "check.h"

enum { ROUNDS = 40 };
static int hits[ROUNDS], eager[ROUNDS], masked[MAX_TEAM + 1], primary;

int main(void) {
  for (int region = 0; region < 3; region++) {
#pragma omp parallel
    {
      for (int round = 0; round < ROUNDS; round++) {
#pragma omp single nowait
        bump(&eager[round]);
        if (round % 2) {
#pragma omp single
          hits[round]++;
        } else {
          int number = -1;
          double array[9] = {0};
#pragma omp single copyprivate(number, array)
          {
            hits[round]++;
            array[8] = number = round + region;
          }
          CHECK(number == round + region && array[8] == number);
        }
        CHECK_EQ(hits[round], 1);
      }
#pragma omp master
      primary += 1 + omp_get_thread_num();
      for (int filter = 0; filter <= omp_get_num_threads(); filter++) {
#pragma omp masked filter(filter)
        masked[filter] += filter == omp_get_thread_num() ? 1 : 100;
      }
    }
    CHECK_ALL(hits, ROUNDS, 1);
    CHECK_ALL(eager, ROUNDS, 1);
    CHECK_EQ(masked[omp_get_max_threads()], 0);
    CHECK_ALL(masked, omp_get_max_threads(), 1);
  }
  CHECK_EQ(primary, 3);
}
