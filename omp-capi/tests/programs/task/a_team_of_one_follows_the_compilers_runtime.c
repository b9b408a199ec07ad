// libgomp defers tasks there and starts the oldest first. libomp runs each immediately. Outside a region both do that.
// threads: 1
#include "check.h"

static char order[16];

static void note(char step) { order[strlen(order)] = step; }

static void create(void) {
  memset(order, 0, sizeof order);
  for (char step = 'a'; step <= 'c'; step++) {
#pragma omp task
    note(step);
  }
  note('.');
}

int main(void) {
#ifdef __clang__
  const char *expected = "abc.";
#else
  const char *expected = ".abc";
#endif
  create();
  CHECK(!strcmp(order, "abc."));
#pragma omp parallel
  create();
  CHECK(!strcmp(order, expected));
#pragma omp parallel
  {
    create();
#pragma omp barrier
    CHECK(!strcmp(order, expected));
  }
#pragma omp parallel num_threads(2)
#pragma omp masked
#pragma omp parallel if (0)
  create();
  CHECK(!strcmp(order, expected));
}
