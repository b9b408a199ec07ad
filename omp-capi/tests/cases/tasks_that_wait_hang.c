/* A few tasks wait for something that their creator makes or does next, in a team with threads to spare. OpenMP lets a
   runtime run any task inline, so this is not promised; but libomp and libgomp finish every part, and programs that
   mix tasks with MPI, pipes or flags count on it. */
#include "case.h"

static char tile[10000], in, out;
static atomic_int flag;

static void wait_for(int wanted) { while (flag < wanted) usleep(200); }

/* Tiny dependent tasks must not make the creator run the next one itself. */
static int receive_then_send(void) {
  int ends[2];
  if (pipe(ends)) return 77;
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int step = 0; step < 10; step++) {
    for (int i = 0; i < 64; i++) {
#pragma omp task depend(out : tile[i])
      tile[i] = 1;
    }
#pragma omp taskwait
#pragma omp task depend(out : in)
    read(ends[0], &in, 1);
#pragma omp task depend(in : out)
    write(ends[1], &out, 1);
#pragma omp taskwait
  }
  return 0;
}

static void fine(int depth) {
  for (int i = 0; depth && i < 2; i++) {
#pragma omp task
    fine(depth - 1);
  }
#pragma omp taskwait
}

/* Nor may a tree of fine tasks. */
static int stages_after_fine(void) {
#pragma omp parallel num_threads(8)
#pragma omp single
#pragma omp task
  {
    fine(9);
    for (int i = 0; i < 6; i++) {
#pragma omp task
      flag++, wait_for(6);
    }
  }
  return 0;
}

/* More children than the creator may usually run ahead wait for its word. */
static int gated_graph(void) {
#pragma omp parallel num_threads(4)
#pragma omp single
  {
#pragma omp task depend(out : in)
    wait_for(1);
    for (int i = 0; i < 10000; i++) {
#pragma omp task depend(in : in)
      tile[i] = 1;
    }
    flag = 1;
  }
  return 0;
}

int main(int argc, char **argv) {
  static const struct part parts[] = {
      {"receive_then_send", receive_then_send}, {"stages_after_fine", stages_after_fine}, {"gated_graph", gated_graph}, {0}};
  return run_parts(argc, argv, parts);
}
