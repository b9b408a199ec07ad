// Each link of a chain leaves a task that keeps its record alive. To walk the parents for each task would take hours.
// threads: 1 2 7
#include "check.h"

enum { DEPTH = 400000 };
static int leaves;

static void link_first(int left) {
  if (left > 1) {
#pragma omp task
    link_first(left - 1);
  }
#pragma omp task
  bump(&leaves);
}

static void leaf_first(int left) {
#pragma omp task
  bump(&leaves);
  if (left > 1) {
#pragma omp task
    leaf_first(left - 1);
  }
}

int main(void) {
#pragma omp parallel
#pragma omp single
#pragma omp task
  {
#pragma omp taskgroup
    link_first(DEPTH);
    CHECK_EQ(leaves, DEPTH);
#pragma omp taskgroup
    leaf_first(DEPTH);
  }
  CHECK_EQ(leaves, 2 * DEPTH);
}
