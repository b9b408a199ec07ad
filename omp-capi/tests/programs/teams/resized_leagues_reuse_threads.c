// threads: 8
#include "check.h"

static __thread int is_counted;
static int threads;

int main(void) {
  for (int round = 0; round < 40; round++) {
#pragma omp teams num_teams(1 << round % 4)
#pragma omp parallel
    if (!is_counted++) bump(&threads);
  }
  // Eight threads carry the largest league. The first four teams never need more than 7, 3, 1 and 1 workers.
  CHECK(threads >= 8 && threads <= 20);
}
