// A tool that, at each event, holds what OMPD says of the thread equal to what OMPT says. It prints how far it got.

#include "debugger.h"

static ompt_get_state_t get_state;
static ompt_get_thread_data_t get_thread_data;
static ompt_get_parallel_info_t get_parallel_info;
static ompt_get_task_info_t get_task_info;
static ompt_get_unique_id_t get_unique_id;
static atomic_int stops, seen_states, seen_kinds, levels_reached, tasks_reached;

static ompd_word_t tool_data(void *handle, ompd_scope_t scope) {
  ompd_word_t value;
  ompd_address_t pointer;
  OK(ompd_get_tool_data(handle, scope, &value, &pointer));
  return value;
}

static void compare_regions(thread_t thread) {
  parallel_t parallel, enclosing;
  ompt_data_t *data;
  int size, level = 0;
  ompd_rc_t code = ompd_get_curr_parallel_handle(thread, &parallel);
  for (; get_parallel_info(level, &data, &size) == 2; level++) {
    OK(code);
    CHECK_EQUAL(tool_data(parallel, ompd_scope_parallel), data->value);
    CHECK_EQUAL(icv(parallel, "team-size-var"), size);
    code = ompd_get_enclosing_parallel_handle(parallel, &enclosing);
    OK(ompd_rel_parallel_handle(parallel));
    parallel = enclosing;
  }
  CHECK_EQUAL(code, ompd_rc_unavailable);
  levels_reached |= 1 << level;
}

static void compare_task(task_t task, int flags, ompt_data_t *data, ompt_frame_t *frame, ompt_data_t *region, int num) {
  CHECK_EQUAL(tool_data(task, ompd_scope_task), data->value);
  CHECK_EQUAL(icv(task, "explicit-task-var"), !!(flags & ompt_task_explicit));
  CHECK_EQUAL(icv(task, "final-task-var"), !!(flags & ompt_task_final));
  seen_kinds |= flags & (ompt_task_initial | ompt_task_implicit | ompt_task_explicit);

  ompd_frame_info_t exit, enter;
  OK(ompd_get_task_frame(task, &exit, &enter));
  CHECK_EQUAL(exit.frame_address.address, frame->exit_frame.ptr);
  CHECK_EQUAL(enter.frame_address.address, frame->enter_frame.ptr);
  CHECK_EQUAL(exit.frame_flag, frame->exit_frame_flags);
  CHECK_EQUAL(enter.frame_flag, frame->enter_frame_flags);

  parallel_t parallel;
  OK(ompd_get_task_parallel_handle(task, &parallel));
  CHECK_EQUAL(tool_data(parallel, ompd_scope_parallel), region->value);
  if (flags & ompt_task_implicit) {
    task_t seated;
    int order;
    OK(ompd_get_task_in_parallel(parallel, num, &seated));
    OK(ompd_task_handle_compare(task, seated, &order));
    CHECK_EQUAL(order, 0);
    OK(ompd_rel_task_handle(seated));
  }
  OK(ompd_rel_parallel_handle(parallel));
}

// OMPT goes from an explicit task to the one that was suspended for it, and from an implicit one to its generator.
static void compare_tasks(thread_t thread) {
  task_t task, next;
  ompt_data_t *data, *region;
  ompt_frame_t *frame;
  int flags, num, level = 0;
  ompd_rc_t code = ompd_get_curr_task_handle(thread, &task);
  for (; get_task_info(level, &flags, &data, &frame, &region, &num) == 2; level++) {
    OK(code);
    if (level == 0) CHECK_EQUAL(icv(thread, "thread-num-var"), num);
    compare_task(task, flags, data, frame, region, num);
    code = ompd_get_scheduling_task_handle(task, &next);
    CHECK_EQUAL(code, flags & ompt_task_explicit ? ompd_rc_ok : ompd_rc_unavailable);
    if (code != ompd_rc_ok) code = ompd_get_generating_task_handle(task, &next);
    OK(ompd_rel_task_handle(task));
    task = next;
  }
  CHECK_EQUAL(code, ompd_rc_unavailable);
  tasks_reached |= 1 << (level < 8 ? level : 8);
}

static void compare(void) {
  thread_t thread = this_thread();
  ompt_wait_id_t wait_id;
  ompd_word_t state;
  ompd_wait_id_t ompd_wait_id;
  OK(ompd_get_state(thread, &state, &ompd_wait_id));
  CHECK_EQUAL(state, get_state(&wait_id));
  CHECK_EQUAL(ompd_wait_id, wait_id);
  CHECK_EQUAL(tool_data(thread, ompd_scope_thread), get_thread_data()->value);
  seen_states |= state == ompt_state_work_serial ? 1 : state == ompt_state_work_parallel ? 2 : state == ompt_state_idle ? 4 : 0;
  compare_regions(thread);
  compare_tasks(thread);
  OK(ompd_rel_thread_handle(thread));
  stops++;
}

static void name_and_compare(ompt_data_t *data) {
  data->value = get_unique_id();
  compare();
}

static void on_thread_begin(ompt_thread_t kind, ompt_data_t *thread) { name_and_compare(thread); }

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region) {
  name_and_compare(region);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task) {
  endpoint == ompt_scope_begin ? name_and_compare(task) : compare();
}

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task) { name_and_compare(task); }

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  get_state = (ompt_get_state_t)lookup("ompt_get_state");
  get_thread_data = (ompt_get_thread_data_t)lookup("ompt_get_thread_data");
  get_parallel_info = (ompt_get_parallel_info_t)lookup("ompt_get_parallel_info");
  get_task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
  get_unique_id = (ompt_get_unique_id_t)lookup("ompt_get_unique_id");
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_thread_begin, (ompt_callback_t)on_thread_begin);
  set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
  set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
  set(ompt_callback_task_create, (ompt_callback_t)on_task_create);
  ompt_callbacks_t others[] = {ompt_callback_parallel_end,  ompt_callback_task_schedule,  ompt_callback_sync_region_wait,
                               ompt_callback_mutex_acquire, ompt_callback_mutex_released, ompt_callback_work};
  for (int index = 0; index < sizeof others / sizeof *others; index++) set(others[index], compare);
  attach();
  return 1;
}

static void finalize(ompt_data_t *data) {
  CHECK_EQUAL(seen_states, 7);
  CHECK_EQUAL(seen_kinds, ompt_task_initial | ompt_task_implicit | ompt_task_explicit);
  // The initial region, two active ones and two serialized ones; and a task in a task in those.
  CHECK(levels_reached >> 5);
  CHECK(tasks_reached >> 7);
  OK(ompd_rel_address_space_handle(space));
  CHECK_EQUAL(live_allocations, 0);
  printf("%d\n", stops);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize};
  return &result;
}
