// threads: 1
#include "masks.h"

static int all;

static void *ask_while_pinned(void *unused) {
  pin();
  if (getenv("OMP_PLACES")) CHECK_EQ(omp_get_num_places(), all);
#ifdef __clang__
  else CHECK_EQ(omp_get_max_threads(), 1);
#else
  else CHECK_EQ(omp_get_num_procs(), 1);
#endif
  return unused;
}

static void report_default_team(void) { exit(omp_get_max_threads() < 255 ? omp_get_max_threads() : 255); }
static void report_after_the_side_thread(void) { on_a_side_thread(ask_while_pinned), report_default_team(); }

int main(void) {
  unsetenv("OMP_NUM_THREADS");
  all = count_of(own_mask());
  int full = in_child(report_default_team);
  CHECK_EQ(in_child(report_after_the_side_thread), full);
  setenv("OMP_PLACES", "threads", 1);
  CHECK_EQ(in_child(report_after_the_side_thread), full);
}
