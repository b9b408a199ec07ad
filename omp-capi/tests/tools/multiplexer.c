// A tool that counts implicit tasks, and shares the runtime with the tool in SECOND_TOOL through LLVM's header.
#define CLIENT_TOOL_LIBRARIES_VAR "SECOND_TOOL"
#include <omp-tools.h>
#include <ompt-multiplex.h>

static int implicit_tasks;

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task, unsigned size,
                             unsigned index, int flags) {
  if (endpoint == ompt_scope_begin) task->value = 99;
  if (endpoint == ompt_scope_end && task->value == 99) __atomic_fetch_add(&implicit_tasks, 1, __ATOMIC_RELAXED);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ((ompt_set_callback_t)lookup("ompt_set_callback"))(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
  return 1;
}

static void finalize(ompt_data_t *data) { printf("%d implicit tasks\n", implicit_tasks); }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}
