// libgomp starts siblings that were queued together one after the other, whatever tasks of that code have done before.
// threads: 2 4 8
// compilers: gcc
#include <pthread.h>

#include "meeting.h"

enum { DEPTH = 6, ROUNDS = 300 };

static pthread_mutex_t queueing = PTHREAD_MUTEX_INITIALIZER;
static int sent[1 << DEPTH];

static void tree(int depth, int id, int round) {
  if (depth == 0 && id % 2) bump(&sent[id]);
  if (depth == 0 && id % 2 == 0) sleep_until(&sent[id + 1], round);
  if (depth == 0) return;
  pthread_mutex_lock(&queueing);
  for (int child = 2 * id; child < 2 * id + 2; child++) {
#pragma omp task
    tree(depth - 1, child, round);
  }
  pthread_mutex_unlock(&queueing);
}

int main(void) {
  for (int round = 1; round <= ROUNDS; round++) {
    snprintf(scene, sizeof scene, "round %d", round);
#pragma omp parallel
#pragma omp single
    tree(DEPTH, 0, round);
    CHECK_EQ(sent[(1 << DEPTH) - 1], round);
  }
}
