// threads: 2
#include "check.h"

static void warn(void) {
#pragma omp error at(execution) severity(warning) message("100%s sure")
}

static void fail(void) {
#pragma omp parallel
#pragma omp masked filter(1)
  {
#pragma omp error at(execution)
  }
}

int main(void) {
  check_child(warn, 0, ": 100%s sure\n");
  check_child(fail, 1, "OMP: Error: error directive encountered");
}
