// A tool that prints the beginning of each `distribute` and loop.
#include "own_tool.h"

static void work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task, uint64_t count) {
  const char *name = kind == ompt_work_distribute ? "distribute" : kind == ompt_work_loop_static ? "loop" : "other";
  if (endpoint == ompt_scope_begin) dprintf(1, "%s %d\n", name, (int)count);
}

static void attach(void) { ON(work, work); }
