// libomp calls each task of a team of one undeferred. libgomp defers those, and so they are not.
#include "../own_tool.h"

static int created, undeferred;

static void on_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task, int flags) {
  created++, undeferred += !!(flags & ompt_task_undeferred);
}

static void attach(void) { ON(task_create, on_create); }

static void check_team(int threads, int expected) {
  int ran = 0;
  created = undeferred = 0;
#pragma omp parallel num_threads(threads)
#pragma omp masked
  {
#pragma omp task shared(ran)
    bump(&ran);
    if (threads == 1) CHECK_EQ(ran, expected);
  }
  CHECK(created == 1 && ran == 1);
  CHECK_EQ(undeferred, expected);
}

int main(void) {
#ifdef __clang__
  check_team(1, 1);
#else
  check_team(1, 0);
#endif
  check_team(2, 0);
}
