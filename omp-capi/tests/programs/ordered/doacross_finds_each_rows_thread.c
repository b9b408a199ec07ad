// threads: 2 3 7
// env: OMP_WAIT_POLICY=adaptive
// env: OMP_WAIT_POLICY=passive
// Under every schedule, near and far sinks are waited for, and only they are.
#include "check.h"

enum { ROWS = 61, COLUMNS = 9, FAR = 23 };
static int grid[ROWS][COLUMNS], later_row_ran, posts;

static void visit(int i, int j) {
  CHECK(i < 1 || j + 1 == COLUMNS || grid[i - 1][j + 1]);
  CHECK(i < FAR || grid[i - FAR][j]);
  CHECK(j < 1 || grid[i][j - 1]);
  if ((i * 7 + j) % 31 == 0) sched_yield();
  grid[i][j] = 1;
}

#define WAVEFRONT(...) \
  PRAGMA(omp parallel for ordered(2) __VA_ARGS__) \
  for (int i = 0; i < ROWS; i++) \
    for (int j = 0; j < COLUMNS; j++) { \
      PRAGMA(omp ordered depend(sink : i - 1, j + 1) depend(sink : i - 23, j) depend(sink : i, j - 1)) \
      visit(i, j); \
      PRAGMA(omp ordered depend(source)) \
    } \
  for (int i = 0; i < ROWS; i++) CHECK_ALL(grid[i], COLUMNS, 1);

// The odd iterations depend only on each other, so they finish while iteration 0 is held up.
static void a_slow_row_holds_up_only_its_dependants(void) {
#pragma omp parallel for ordered(1) schedule(dynamic)
  for (int i = 0; i < 2000; i++) {
    if (i % 2) {
#pragma omp ordered depend(sink : i - 2)
    }
    if (i == 0) await(&later_row_ran, 1);
    if (i == 1999) bump(&later_row_ran);
#pragma omp ordered depend(source)
  }
}

// Far too long to finish, and for a table of rows. The second row follows the first for a few steps.
static void vast_nest(void) {
  volatile long length = 1L << 33;
  long rows = 1L << 30, columns = length;
#pragma omp parallel for ordered(2) schedule(static, 1) num_threads(2)
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < columns; j++) {
#pragma omp ordered depend(sink : i - 1, j)
      if (i == 0 && j <= 100) bump(&posts);
      if (i == 1 && j == 100) _exit(peek(&posts) != 101);
#pragma omp ordered depend(source)
    }
}

int main(void) {
  check_child(vast_nest, 0, "");
  for (int kind = omp_sched_static; kind <= omp_sched_auto; kind++)
    for (int chunk = 0; chunk <= 5; chunk++) {
      omp_set_schedule(kind, chunk);
      WAVEFRONT(schedule(runtime))
      WAVEFRONT(schedule(runtime) collapse(2))
    }
  WAVEFRONT(schedule(static))
  WAVEFRONT(schedule(static, 4))
  WAVEFRONT(schedule(static) collapse(2))
  WAVEFRONT(schedule(static, 4) collapse(2))
  WAVEFRONT(schedule(auto))
  a_slow_row_holds_up_only_its_dependants();
}
