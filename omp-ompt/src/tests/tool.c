/* A C tool that checks the mock runtime's answers. It declares what it needs, since gcc has no omp-tools.h.
   STARTS and INITIALIZES say whether it accepts at each step. */
#include <stdint.h>
#include <string.h>

typedef union { uint64_t value; void *ptr; } data;
typedef struct { data exit, enter; int exit_flags, enter_flags; } frame;
typedef void *(*lookup_fn)(const char *);
enum { THREAD_END = 2, TASK_CREATE = 5, TARGET = 8, WORK = 20, ERROR = 37 };

/* The test reads these. */
int asked, failed_line, events, finalized;

#define CHECK(condition) (failed_line = failed_line || (condition) ? failed_line : __LINE__)
#define ROUTINE(name, result, ...) ((result (*)(__VA_ARGS__))lookup("ompt_" #name))
#define SET(event, callback) ROUTINE(set_callback, int, int, void *)(event, callback)
#define TASK_INFO ROUTINE(get_task_info, int, int, int *, data **, frame **, data **, int *)

static lookup_fn lookup;

static void check_tasks(void) {
  int flags, thread, size;
  data *task, *region;
  frame *f;
  uint64_t wait_id;
  CHECK(TASK_INFO(0, &flags, &task, &f, &region, &thread) == 2);
  CHECK(flags == 0x10000004 && task->value == 10 && region->value == 20 && thread == 3);
  CHECK(f->exit.value == 0x7000 && f->exit_flags == 0x10 && f->enter.value == 0x6000 && f->enter_flags == 0x11);
  CHECK(TASK_INFO(2, 0, 0, &f, 0, 0) == 2 && !f->exit.ptr && f->exit_flags == 0x10 && f->enter_flags == 0x10);
  CHECK(TASK_INFO(3, 0, 0, 0, 0, 0) == 0 && TASK_INFO(-1, 0, 0, 0, 0, 0) == 0);
  CHECK(ROUTINE(get_parallel_info, int, int, data **, int *)(1, &region, &size) == 2);
  CHECK(region->value == 21 && size == 1);
  CHECK(ROUTINE(get_state, int, uint64_t *)(&wait_id) == 0x41 && wait_id == 99);
  CHECK(ROUTINE(get_state, int, uint64_t *)(0) == 0x41);
}

static void check_lists(void) {
  int ids[3] = {-1, -1, -1}, state = 0x102, states = 0;
  const char *name = 0;
  CHECK(ROUTINE(get_place_proc_ids, int, int, int, int *)(1, 2, ids) == 2000);
  CHECK(ids[0] == 3 && ids[1] == 4 && ids[2] == -1);
  CHECK(ROUTINE(get_place_proc_ids, int, int, int, int *)(-1, 2, ids) == 0);
  CHECK(ROUTINE(get_partition_place_nums, int, int, int *)(0, 0) == 2);
  while (ROUTINE(enumerate_states, int, int, int *, const char **)(state, &state, &name)) states++;
  CHECK(states == 23 && state == 0x101 && !strcmp(name, "ompt_state_overhead"));
  CHECK(ROUTINE(enumerate_mutex_impls, int, int, int *, const char **)(0, &state, &name) && state == 1);
}

static void task_create(data *parent, frame *f, data *task, int flags, int has_dependences, void *codeptr) {
  events++;
  CHECK(parent->value == 11 && f->exit.value == 0x7000 && flags == 4 && !has_dependences && codeptr == (void *)0x42);
  check_tasks();
  check_lists();
  task->value = 77;
  SET(TASK_CREATE, 0);
}

static void error(int severity, const char *message, size_t length, void *codeptr) {
  events++;
  CHECK(severity == 1 && length == 3 && !strcmp(message, "low") && !codeptr);
  ROUTINE(finalize_tool, void, void)();
}

static void never_called(void) { CHECK(0); }

static int initialize(lookup_fn given, int host_device, data *tool_data) {
  void *callback = 0;
  lookup = given;
  tool_data->value += 1;
  CHECK(host_device == 6 && !lookup("ompt_no_such_routine") && !lookup(0));
  CHECK(SET(TASK_CREATE, task_create) == 5 && SET(ERROR, error) == 5 && SET(WORK, never_called) == 4);
  CHECK(SET(TARGET, never_called) == 5);
  CHECK(SET(0, never_called) == 0 && SET(38, never_called) == 0 && SET(-1, never_called) == 0);
  CHECK(ROUTINE(get_callback, int, int, void **)(ERROR, &callback) == 1 && callback == error);
  CHECK(ROUTINE(get_callback, int, int, void **)(THREAD_END, &callback) == 0);
  return INITIALIZES;
}

static void finalize(data *tool_data) {
  finalized++;
  CHECK(tool_data->value == 41);
}

int is_detached(void) {
  void *callback;
  return SET(WORK, never_called) == 0 && ROUTINE(get_callback, int, int, void **)(ERROR, &callback) == 0 &&
         !ROUTINE(get_thread_data, data *, void)() && TASK_INFO(0, 0, 0, 0, 0, 0) == 0;
}

void *ompt_start_tool(unsigned version, const char *runtime) {
  static struct { void *initialize, *finalize; data tool_data; } result = {initialize, finalize, {40}};
  asked++;
  CHECK(version == 202111 && !strncmp(runtime, "omp ", 4));
  return STARTS ? &result : 0;
}
