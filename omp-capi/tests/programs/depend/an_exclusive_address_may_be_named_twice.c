#include <sched.h>

#include "check.h"

enum { CELLS = 3, TASKS = 900 };

int main(void) {
  int cells[CELLS] = {0};
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < TASKS; i++) {
    int a = i % CELLS, b = i / CELLS % CELLS;
#pragma omp task depend(mutexinoutset : cells[a], cells[b], cells[a])
    {
      int seen = cells[a];
      sched_yield();
      cells[a] = seen + 1;
      cells[b]++;
    }
  }
  CHECK_ALL(cells, CELLS, 2 * TASKS / CELLS);
}
