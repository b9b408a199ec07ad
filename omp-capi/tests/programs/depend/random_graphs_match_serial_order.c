// Seeded random graphs: each task sees exactly the accesses that come before it in program order.
#include "check.h"

enum { CELLS = 40, TASKS = 400 };
struct cell { int writes, reads, exclusive; };

static void read_cell(struct cell *cell, struct cell expected) {
  CHECK_EQ(peek(&cell->writes), expected.writes);
  CHECK_EQ(peek(&cell->exclusive), expected.exclusive);
  bump(&cell->reads);
}

static void write_cell(struct cell *cell, struct cell expected) {
  CHECK_EQ(peek(&cell->reads), expected.reads);
  CHECK_EQ(peek(&cell->exclusive), expected.exclusive);
  CHECK_EQ(bump(&cell->writes), expected.writes);
}

static void update_cell(struct cell *cell, struct cell expected) {
  CHECK(peek(&cell->writes) == expected.writes && peek(&cell->reads) == expected.reads);
  bump_unprotected(&cell->exclusive);
}

static void graph(uint64_t seed, int used) {
  struct cell storage[CELLS] = {0}, plan[CELLS] = {0}, *cells = storage;
  for (int task = 0; task < TASKS; task++) {
    int a = draw(&seed, used), b = (a + 1 + draw(&seed, used - 1)) % used, deferred = draw(&seed, 30);
    struct cell at_a = plan[a], at_b = plan[b];
    switch (draw(&seed, 6)) {
    case 0:
#pragma omp task depend(in : cells[a], cells[b]) if (deferred)
      read_cell(&cells[a], at_a), read_cell(&cells[b], at_b);
      plan[a].reads++, plan[b].reads++;
      break;
    case 1:
#pragma omp task depend(in : cells[a]) depend(out : cells[b]) if (deferred)
      read_cell(&cells[a], at_a), sched_yield(), write_cell(&cells[b], at_b);
      plan[a].reads++, plan[b].writes++;
      break;
    case 2:
#pragma omp task depend(inout : cells[a], cells[b]) if (deferred)
      write_cell(&cells[a], at_a), write_cell(&cells[b], at_b);
      plan[a].writes++, plan[b].writes++;
      break;
    case 3: // A task that names an address twice does not wait for itself.
#pragma omp task depend(in : cells[a]) depend(inout : cells[a]) if (deferred)
      write_cell(&cells[a], at_a);
      plan[a].writes++;
      break;
    case 4:
#pragma omp task depend(mutexinoutset : cells[a], cells[b])
      update_cell(&cells[a], at_a), update_cell(&cells[b], at_b);
      plan[a].exclusive++, plan[b].exclusive++;
      break;
    default:
      if (deferred < 3) {
#pragma omp taskwait depend(in : cells[a])
        read_cell(&cells[a], at_a);
      } else {
#pragma omp task depend(in : cells[a])
        read_cell(&cells[a], at_a);
      }
      plan[a].reads++;
    }
  }
#pragma omp taskwait
  CHECK(memcmp(storage, plan, sizeof plan) == 0);
}

int main(void) {
  graph(99, 5);
#pragma omp parallel
#pragma omp single
  for (int seed = 0; seed < 4; seed++) graph(seed, 2 + seed * 12);
  // Several producers at once, some of them explicit tasks.
#pragma omp parallel for
  for (int seed = 10; seed < 14; seed++) {
#pragma omp task if (seed % 2)
    graph(seed, 8);
  }
}
