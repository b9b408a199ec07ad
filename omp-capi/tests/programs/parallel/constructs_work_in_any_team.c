// The same constructs work outside any region, in serialized and nested ones, and inside one another.
#include "check.h"

static void constructs(int *count) {
#pragma omp for schedule(dynamic, 2) nowait
  for (int i = 0; i < 10; i++) bump(count);
#pragma omp for schedule(guided) ordered
  for (int i = 0; i < 5; i++) {
#pragma omp ordered
    bump(count);
  }
#pragma omp sections
  {
    bump(count);
#pragma omp section
    bump(count);
  }
#pragma omp single
  for (int i = 0; i < 3; i++) {
#pragma omp task
    bump(count);
  }
#pragma omp barrier
  CHECK_EQ(peek(count), 20);
}

static void in_new_team(int threads) {
  int count = 0;
#pragma omp parallel num_threads(threads)
  constructs(&count);
}

static int recurse(int depth) {
  int level = 0;
#pragma omp parallel if (0)
  level = depth ? recurse(depth - 1) : omp_get_level();
  return level;
}

int main(void) {
  int count = 0, hits[12] = {0};
  constructs(&count);
  in_new_team(omp_get_max_threads());
  CHECK_EQ(recurse(299), 300);
  for (int levels = 1; levels <= 2; levels++) {
    omp_set_max_active_levels(levels);
#pragma omp parallel
    {
      // The inner team's loops must leave this one's state alone.
#pragma omp for schedule(dynamic) nowait
      for (int i = 0; i < 8; i++) {
        in_new_team(1 + i % 3);
        bump(&hits[i]);
      }
#pragma omp single
      for (int i = 8; i < 12; i++) {
#pragma omp task
        {
          in_new_team(2);
          bump(&hits[i]);
        }
      }
    }
    CHECK_ALL(hits, 12, 1);
  }
}
