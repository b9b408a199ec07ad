// taskwait covers children, a taskgroup covers descendants, and if(0) and final tasks end before their creator goes on.
#include "check.h"

static void descendants(int depth, int *count) {
  for (int i = 0; i < 2 && depth > 0; i++) {
#pragma omp task
    {
      descendants(depth - 1, count);
      if (depth == 1) sched_yield();
      bump(count);
    }
  }
}

static void waits(void) {
  int children = 0, outer = 0, inner = 0, undeferred = 0;
  descendants(1, &children);
#pragma omp taskwait
  CHECK_EQ(children, 2);

#pragma omp taskgroup
  {
    descendants(3, &outer);
#pragma omp taskgroup
    descendants(2, &inner);
    CHECK_EQ(inner, 6);
#pragma omp task if (0) shared(outer, undeferred)
    {
      descendants(2, &outer);
      undeferred = omp_get_thread_num() + 1;
    }
    CHECK_EQ(undeferred, omp_get_thread_num() + 1);
  }
  CHECK_EQ(outer, 14 + 6);

  CHECK(!omp_in_final());
#pragma omp task final(1)
  {
    int included = 0;
    CHECK(omp_in_final());
#pragma omp task shared(included)
    included = omp_in_final();
    CHECK_EQ(included, 1);
  }
#pragma omp taskwait
  CHECK(!omp_in_final());
}

int main(void) {
  waits();
#pragma omp parallel
  {
    waits();
#pragma omp task
    waits();
  }
}
