// One thread cancels, before or after the others have reached the reduction. They meet no cancellation point, so each
// of their parts counts once; and the next reduction is exact.
// threads: 1 2 3 7 12 64
// env: OMP_CANCELLATION=true
#include "check.h"

static int threads, canceller, is_late, reached, parts[MAX_TEAM];

static int must_cancel(void) {
  if (omp_get_thread_num() != canceller) {
    if (!is_late) await(&reached, 1), usleep(300);
    return bump(&reached), 0;
  }
  if (is_late) await(&reached, threads - 1), usleep(300);
  return bump(&reached), 1;
}

static void check_parts(int uncertain) {
  if (uncertain >= 0 && parts[uncertain] == 0) parts[uncertain] = 1;
  CHECK_ALL(parts, threads, 1);
  reached = 0;
}

static void exact_reduction(void) {
#pragma omp for reduction(+ : parts) schedule(static, 1)
  for (int i = 0; i < threads; i++) parts[i]++;
#pragma omp single
  check_parts(-1);
}

static void cancel_loop(void) {
#pragma omp parallel
  {
#pragma omp for reduction(+ : parts) schedule(static, 1)
    for (int i = 0; i < threads; i++) {
      parts[i]++;
      if (must_cancel()) {
#pragma omp cancel for
      }
    }
#pragma omp single
    check_parts(canceller);
    exact_reduction();
  }
}

static void cancel_region(void) {
#pragma omp parallel reduction(+ : parts)
  {
    parts[omp_get_thread_num()]++;
    if (must_cancel()) {
#pragma omp cancel parallel
    }
  }
  check_parts(canceller);
#pragma omp parallel
  exact_reduction();
}

int main(void) {
  threads = omp_get_max_threads();
  // The root, a leaf, and in a large team a parent of others.
  int choices[] = {0, threads - 1, 4 % threads};
  for (int round = 0; round < 4 * LENGTH(choices); round++) {
    canceller = choices[round / 4], is_late = round % 2;
    cancel_loop();
    cancel_region();
  }
}
