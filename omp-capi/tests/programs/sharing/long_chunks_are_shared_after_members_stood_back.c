// In a long run of empty chunks all members but one stand back. They must come back for the long ones, and in order.
// threads: 2 3 12
// env: OMP_CANCELLATION=true
#include "meeting.h"

enum { ITEMS = 200000, ROUNDS = 24 };

static char runs[ITEMS];

int main(void) {
  int threads = omp_get_max_threads();
  uint64_t state = threads;
  for (int round = 0; round < ROUNDS; round++) {
    snprintf(scene, sizeof scene, "round %d", round);
    struct meeting meeting = {threads};
    int first_long = round % 4 ? draw(&state, ITEMS - threads) : ITEMS - threads, cancelled_at = draw(&state, ITEMS);
#pragma omp parallel
    {
#pragma omp for schedule(monotonic : dynamic)
      for (int i = 0; i < ITEMS; i++)
        if (i == cancelled_at) {
#pragma omp cancel for
        }
      int last = -1;
#pragma omp for schedule(monotonic : dynamic)
      for (int i = 0; i < ITEMS; i++) {
        CHECK(i > last);
        runs[last = i]++;
        if (i >= first_long && i < first_long + threads) attend(&meeting);
      }
    }
    for (int i = 0; i < ITEMS; i++) CHECK_EQ(runs[i], round + 1);
  }
}
