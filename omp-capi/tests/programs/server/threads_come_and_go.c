// threads: 3
// env: OMP_MAX_ACTIVE_LEVELS=2
// Neither threads nor memory grow with the number of requests served.
#include "process.h"

enum { AT_ONCE = 4, BATCHES = 500, MOST_WORKERS = AT_ONCE * 5 };

static void *serve(void *request) {
  if ((intptr_t)request % 8) check_region(2 + (intptr_t)request % 3);
  else {
#pragma omp parallel num_threads(2)
    check_region(2);
  }
  return NULL;
}

int main(void) {
  for (intptr_t batch = 0; batch < BATCHES; batch++) {
    pthread_t threads[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++) threads[i] = start_thread(serve, (void *)(batch + i));
    for (int i = 0; i < AT_ONCE; i++) pthread_join(threads[i], NULL);
  }
  CHECK_AT_MOST(status_field("Threads:"), 1 + AT_ONCE + MOST_WORKERS);
  // One record lost for each thread would be several times this.
  CHECK_AT_MOST(heap_kilobytes(), 2048);
}
