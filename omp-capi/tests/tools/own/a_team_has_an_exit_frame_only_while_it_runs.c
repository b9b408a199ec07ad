#include "../own_tool.h"

static int ends;

static void *exit_frame(void) {
  ompt_frame_t *frame;
  CHECK_EQ(ROUTINE(ompt_get_task_info)(0, NULL, NULL, &frame, NULL, NULL), 2);
  return frame->exit_frame.ptr;
}

static void implicit_task(ompt_scope_endpoint_t endpoint, void *region, void *task, unsigned size, unsigned num, int flags) {
  if (!(flags & ompt_task_implicit)) return;
  CHECK(!exit_frame());
  if (endpoint == ompt_scope_end) bump(&ends);
}

static void attach(void) { ON(implicit_task, implicit_task); }

static void check_running(void) { CHECK(exit_frame()); }

int main(void) {
  void (*check)(void) = check_running;
#pragma omp target teams num_teams(3) firstprivate(check)
  check();
  CHECK_EQ(ends, 3);
}
