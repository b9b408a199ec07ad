/* A list is walked by tasks within a taskgroup: each node makes one task for its work and one for the rest of the list.
   That takes some 20 ms, and must do so under a tool such as `omp profile` too. There finished ancestors stay in the
   chain of parents, which the waiting thread must not follow link by link for every task that it takes. */
#include "case.h"
#include <omp-tools.h>

enum { NODES = 100000 };
static atomic_long visited;

static int begin(ompt_function_lookup_t lookup, int device, ompt_data_t *data) { return 1; }
static void end(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {begin, end};
  return getenv("WITH_TOOL") ? &tool : NULL;
}

static void walk(long left) {
  if (!left) return;
#pragma omp task
  visited++;
#pragma omp task
  walk(left - 1);
}

static int whole_list(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskgroup
  walk(NODES);
  return visited != NODES;
}

int main(int argc, char **argv) {
  static const struct part parts[] = {{"plain", whole_list},
                                      {"tool", whole_list, {"WITH_TOOL=1"}},
                                      {"unthrottled", whole_list, {"KMP_ENABLE_TASK_THROTTLING=false"}},
                                      {0}};
  return run_parts(argc, argv, parts);
}
