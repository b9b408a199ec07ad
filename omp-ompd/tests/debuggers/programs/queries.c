// The library's answers and its errors. The argument names the case.

#include "debugger.h"

#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>

static task_t this_task(void) {
  thread_t thread = this_thread();
  task_t task;
  OK(ompd_get_curr_task_handle(thread, &task));
  OK(ompd_rel_thread_handle(thread));
  return task;
}

static parallel_t this_region(void) {
  task_t task = this_task();
  parallel_t parallel;
  OK(ompd_get_task_parallel_handle(task, &parallel));
  OK(ompd_rel_task_handle(task));
  return parallel;
}

static void check_text(void *handle, const char *name, const char *wanted) {
  ompd_scope_t scope;
  ompd_icv_id_t id = icv_id(name, &scope);
  const char *text;
  OK(ompd_get_icv_string_from_scope(handle, scope, id, &text));
  if (strcmp(text, wanted)) fprintf(stderr, "%s is \"%s\", not \"%s\"\n", name, text, wanted), _exit(1);
  release((void *)text);
}

static void compare_with_routines(void) {
  thread_t thread = this_thread();
  parallel_t parallel = this_region();
  task_t task = this_task();
  CHECK_EQUAL(icv(thread, "thread-num-var"), omp_get_thread_num());
  CHECK_EQUAL(icv(thread, "nthreads-var"), omp_get_max_threads());
  CHECK_EQUAL(icv(thread, "dyn-var"), omp_get_dynamic());
  CHECK_EQUAL(icv(thread, "default-device-var"), omp_get_default_device());
  CHECK_EQUAL(icv(parallel, "levels-var"), omp_get_level());
  CHECK_EQUAL(icv(parallel, "active-levels-var"), omp_get_active_level());
  CHECK_EQUAL(icv(parallel, "team-size-var"), omp_get_num_threads());
  CHECK_EQUAL(icv(task, "thread-limit-var"), omp_get_thread_limit());
  CHECK_EQUAL(icv(task, "max-active-levels-var"), omp_get_max_active_levels());
  CHECK_EQUAL(icv(task, "bind-var"), omp_get_proc_bind());
  CHECK_EQUAL(icv(task, "final-task-var"), omp_in_final());
  CHECK_EQUAL(icv(task, "def-allocator-var"), omp_get_default_allocator());
  CHECK_EQUAL(icv(task, "team-num-var"), omp_get_team_num());
  CHECK_EQUAL(icv(task, "league-size-var"), omp_get_num_teams());
  if (omp_get_level() > 0) CHECK_EQUAL(icv(task, "place-partition-var"), omp_get_partition_num_places());
  CHECK_EQUAL(icv(space, "cancel-var"), omp_get_cancellation());
  CHECK_EQUAL(icv(space, "max-task-priority-var"), omp_get_max_task_priority());
  CHECK_EQUAL(icv(space, "nteams-var"), omp_get_max_teams());
  CHECK_EQUAL(icv(space, "teams-thread-limit-var"), omp_get_teams_thread_limit());
}

static void icvs(void) {
  omp_set_num_teams(3);
  omp_set_teams_thread_limit(2);
  omp_set_affinity_format("thread %n");
  omp_set_default_allocator(omp_high_bw_mem_alloc);
  compare_with_routines();
  CHECK_EQUAL(icv(space, "stacksize-var"), 2 << 20);
  check_text(space, "affinity-format-var", "thread %n");
  check_text(space, "wait-policy-var", "passive");
  check_text(space, "tool-libraries-var", "");
  check_text(this_thread(), "nthreads-var", "2,3,4");
  check_text(this_task(), "bind-var", "4,3");
  check_text(this_task(), "run-sched-var", "monotonic:dynamic,5");
#pragma omp parallel
  {
    omp_set_num_threads(5 + omp_get_thread_num());
    omp_set_default_device(7);
    check_text(this_thread(), "nthreads-var", omp_get_thread_num() ? "6,4" : "5,4");
#pragma omp parallel if (0)
#pragma omp task final(1)
    compare_with_routines();
  }
#pragma omp teams
#pragma omp parallel
  compare_with_routines();
}

static void control_variables(void) {
  const char *const *variables;
  int matches = 0;
  OK(ompd_get_display_control_vars(space, &variables));
  for (const char *const *each = variables; *each; each++) {
    CHECK(strchr(*each, '='));
    matches += !strcmp(*each, "OMP_NUM_THREADS=2,3,4") + !strcmp(*each, "OMP_MAX_TASK_PRIORITY=9");
  }
  CHECK_EQUAL(matches, 2);
  OK(ompd_rel_display_control_vars(&variables));
  CHECK_EQUAL(live_allocations, 1);
}

static void waiting_threads(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  omp_set_lock(&lock);
  _Atomic pthread_t waiter = 0;
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) {
    waiter = pthread_self();
    omp_set_lock(&lock);
  } else if (omp_get_thread_num() == 0) {
    thread_t second, third, by_id;
    ompd_word_t state = 0;
    ompd_wait_id_t wait_id;
    OK(ompd_get_thread_in_parallel(this_region(), 1, &second));
    OK(ompd_get_thread_in_parallel(this_region(), 2, &third));
    while (state != ompt_state_wait_barrier_implicit_parallel) OK(ompd_get_state(third, &state, NULL));
    while (state != ompt_state_wait_lock) OK(ompd_get_state(second, &state, &wait_id));
    CHECK_EQUAL(wait_id, &lock);
    pthread_t id;
    int order, reverse;
    OK(ompd_get_thread_id(second, PTHREAD, sizeof id, &id));
    CHECK_EQUAL(id, waiter);
    OK(ompd_get_thread_handle(space, PTHREAD, sizeof id, &id, &by_id));
    OK(ompd_thread_handle_compare(second, by_id, &order));
    CHECK_EQUAL(order, 0);
    OK(ompd_thread_handle_compare(second, third, &order));
    OK(ompd_thread_handle_compare(third, second, &reverse));
    CHECK(order * reverse < 0);
    omp_unset_lock(&lock);
  }
}

static void *take_own_handle(void *thread) {
  omp_set_num_threads(1);
  *(thread_t *)thread = this_thread();
  return NULL;
}

static ompd_rc_t ask_task(task_t task) {
  ompd_word_t value;
  ompd_address_t pointer;
  return ompd_get_tool_data(task, ompd_scope_task, &value, &pointer);
}

// Each record is asked about while it serves its next user.
static void stale_handles(void) {
  parallel_t parallel = NULL, enclosing;
  task_t implicit = NULL, task = NULL, parent;
  for (int round = 0; round < 4; round++) {
#pragma omp parallel num_threads(1 + round / 2)
#pragma omp masked
    {
      CHECK_EQUAL(ompd_get_enclosing_parallel_handle(parallel, &enclosing), ompd_rc_stale_handle);
      CHECK_EQUAL(ask_task(implicit), ompd_rc_stale_handle);
      parallel = this_region(), implicit = this_task();
      OK(ompd_get_enclosing_parallel_handle(parallel, &enclosing));
    }
    CHECK_EQUAL(ompd_get_enclosing_parallel_handle(parallel, &enclosing), ompd_rc_stale_handle);
#pragma omp task shared(task)
    {
      CHECK_EQUAL(ask_task(task), ompd_rc_stale_handle);
      OK(ask_task(task = this_task()));
    }
#pragma omp taskwait
    CHECK_EQUAL(ask_task(task), ompd_rc_stale_handle);
  }

  // A task that has ended can be asked about for as long as its child runs.
  atomic_int has_ended = 0;
#pragma omp parallel num_threads(2)
#pragma omp masked
  {
#pragma omp task if (0)
    {
      task = this_task();
#pragma omp task
      {
        int order;
        while (!has_ended) sched_yield();
        OK(ompd_get_generating_task_handle(this_task(), &parent));
        OK(ompd_task_handle_compare(parent, task, &order));
        CHECK_EQUAL(order, 0);
        OK(ask_task(task));
        CHECK_EQUAL(ompd_get_scheduling_task_handle(task, &parent), ompd_rc_unavailable);
      }
    }
    has_ended = 1;
  }

  thread_t ended[2], thread = this_thread();
  ompd_word_t state;
  for (int index = 0; index < 2; index++) {
    pthread_t id;
    pthread_create(&id, NULL, take_own_handle, &ended[index]);
    pthread_join(id, NULL);
    CHECK_EQUAL(ompd_get_state(ended[0], &state, NULL), ompd_rc_stale_handle);
    CHECK_EQUAL(ompd_get_thread_handle(space, PTHREAD, sizeof id, &id, &ended[1]), ompd_rc_unavailable);
  }
  OK(ompd_rel_thread_handle(ended[0]));
  CHECK_EQUAL(ompd_rel_thread_handle(ended[0]), ompd_rc_stale_handle);
  CHECK_EQUAL(ompd_get_state((thread_t)this_task(), &state, NULL), ompd_rc_stale_handle);
  CHECK_EQUAL(ompd_get_state((thread_t)8, &state, NULL), ompd_rc_stale_handle);
  OK(ompd_rel_address_space_handle(space));
  OK(ompd_process_initialize(CONTEXT, &space));
  CHECK_EQUAL(ompd_get_state(thread, &state, NULL), ompd_rc_stale_handle);
}

static void null_arguments(void) {
  thread_t thread = this_thread();
  parallel_t parallel = this_region();
  task_t task = this_task();
  pid_t id = gettid();
  ompd_word_t room[3];
  void *out = room;
#define TRY(function, handle, ...)                                                                                     \
  do {                                                                                                                 \
    void *last = out;                                                                                                  \
    CHECK_EQUAL(function(NULL, __VA_ARGS__), ompd_rc_stale_handle);                                                    \
    last = NULL;                                                                                                       \
    CHECK_EQUAL(function(handle, __VA_ARGS__), ompd_rc_bad_input);                                                     \
  } while (0)
  TRY(ompd_device_initialize, space, CONTEXT, 1, 0, NULL, last);
  TRY(ompd_get_omp_version, space, last);
  TRY(ompd_get_omp_version_string, space, last);
  TRY(ompd_get_thread_handle, space, LWP, sizeof id, &id, last);
  TRY(ompd_get_thread_handle, space, LWP, sizeof id, last, out);
  TRY(ompd_enumerate_states, space, ompt_state_undefined, out, last, out);
  TRY(ompd_enumerate_icvs, space, 0, out, out, out, last);
  TRY(ompd_get_display_control_vars, space, last);
  TRY(ompd_get_thread_id, thread, LWP, sizeof id, last);
  TRY(ompd_thread_handle_compare, thread, thread, last);
  TRY(ompd_get_state, thread, last, out);
  TRY(ompd_get_curr_parallel_handle, thread, last);
  TRY(ompd_get_curr_task_handle, thread, last);
  TRY(ompd_get_icv_from_scope, thread, ompd_scope_thread, 1, last);
  TRY(ompd_get_icv_string_from_scope, thread, ompd_scope_thread, 1, last);
  TRY(ompd_get_tool_data, thread, ompd_scope_thread, out, last);
  TRY(ompd_get_thread_in_parallel, parallel, 0, last);
  TRY(ompd_get_task_in_parallel, parallel, 0, last);
  TRY(ompd_get_enclosing_parallel_handle, parallel, last);
  TRY(ompd_parallel_handle_compare, parallel, parallel, last);
  TRY(ompd_get_task_parallel_handle, task, last);
  TRY(ompd_get_generating_task_handle, task, last);
  TRY(ompd_get_scheduling_task_handle, task, last);
  TRY(ompd_task_handle_compare, task, task, last);
  TRY(ompd_get_task_function, task, last);
  TRY(ompd_get_task_frame, task, out, last);
  CHECK_EQUAL(ompd_initialize(202111, NULL), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_initialize(199901, &callbacks), ompd_rc_unsupported);
  CHECK_EQUAL(ompd_get_api_version(NULL), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_get_version_string(NULL), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_process_initialize(CONTEXT, NULL), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_process_initialize(NULL, out), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_rel_display_control_vars(NULL), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_get_thread_in_parallel(parallel, 1, out), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_get_task_in_parallel(parallel, -1, out), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_get_icv_from_scope(space, ompd_scope_address_space, 0, out), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_get_icv_from_scope(space, ompd_scope_address_space, 1, out), ompd_rc_bad_input);
  CHECK_EQUAL(ompd_get_icv_from_scope(space, 77, 3, out), ompd_rc_bad_input);
  CHECK_EQUAL(live_allocations, 4);

  is_out_of_memory = 1;
  CHECK_EQUAL(ompd_get_curr_task_handle(thread, out), ompd_rc_nomem);
  CHECK_EQUAL(ompd_get_display_control_vars(space, out), ompd_rc_nomem);
  OK(ompd_finalize());
  CHECK_EQUAL(ompd_finalize(), ompd_rc_unsupported);
  CHECK_EQUAL(ompd_get_state(thread, out, NULL), ompd_rc_callback_error);
  OK(ompd_rel_thread_handle(thread));
}

// Asks everything once. Returns a bit for each code that it got, and frees all that it was given.
static int ask_everything(void) {
  int codes = 0, more = 1;
#define ASK(call) ({ ompd_rc_t code = call; codes |= 1 << code; code == ompd_rc_ok; })
  thread_t thread = NULL, seated = NULL;
  parallel_t parallel = NULL, enclosing = NULL;
  task_t task = NULL, others[3] = {0};
  pid_t id = gettid();
  ompd_word_t room[3];
  void *out = room;
  const char *text, *const *variables;
  if (!ASK(ompd_get_thread_handle(space, LWP, sizeof id, &id, &thread))) return codes;
  ASK(ompd_get_state(thread, out, out));
  if (ASK(ompd_get_curr_parallel_handle(thread, &parallel))) {
    ASK(ompd_get_enclosing_parallel_handle(parallel, &enclosing));
    ASK(ompd_get_thread_in_parallel(parallel, 0, &seated));
    ASK(ompd_get_task_in_parallel(parallel, 0, &others[0]));
  }
  if (ASK(ompd_get_curr_task_handle(thread, &task))) {
    ASK(ompd_get_generating_task_handle(task, &others[1]));
    ASK(ompd_get_scheduling_task_handle(task, &others[2]));
    ASK(ompd_get_task_function(task, out));
    ASK(ompd_get_task_frame(task, out, out));
  }
  void *handles[] = {[ompd_scope_address_space] = space, thread, parallel, NULL, task};
  ompd_scope_t scope;
  for (ompd_icv_id_t each = 0; more && ASK(ompd_enumerate_icvs(space, each, &each, &text, &scope, &more));) {
    release((void *)text);
    if (handles[scope] && ASK(ompd_get_icv_string_from_scope(handles[scope], scope, each, &text))) release((void *)text);
  }
  if (ASK(ompd_get_display_control_vars(space, &variables))) OK(ompd_rel_display_control_vars(&variables));
  ompd_rel_thread_handle(thread), ompd_rel_thread_handle(seated), ompd_rel_task_handle(task);
  ompd_rel_parallel_handle(parallel), ompd_rel_parallel_handle(enclosing);
  for (int index = 0; index < 3; index++) ompd_rel_task_handle(others[index]);
  CHECK_EQUAL(live_allocations, 1);
  return codes;
}

static int reads_left;

static ompd_rc_t fail_one_read(void *buffer, ompd_size_t size) { return reads_left-- ? ompd_rc_ok : ompd_rc_error; }

// Random bytes mostly lead nowhere. Pointers that were read earlier lead to records of the wrong kind, and to cycles.
static ompd_rc_t spoil_some_reads(void *buffer, ompd_size_t size) {
  static void *earlier[8];
  if (size == sizeof(void *) && rand() % 4 == 0) memcpy(&earlier[rand() % 8], buffer, size);
  if (size == sizeof(void *) && rand() % 100 == 0) memcpy(buffer, &earlier[rand() % 8], size);
  if (rand() % 200 == 0) ((char *)buffer)[rand() % size] = rand();
  return ompd_rc_ok;
}

static void damaged_memory(void) {
#pragma omp parallel num_threads(1)
#pragma omp task
  {
    CHECK_EQUAL(ask_everything(), 1 << ompd_rc_ok);
    after_read = fail_one_read;
    for (int read = 0;; read++) {
      reads_left = read;
      int codes = ask_everything();
      if (reads_left >= 0) break;
      CHECK_EQUAL(codes & ~(1 << ompd_rc_ok), 1 << ompd_rc_device_read_error);
    }
    after_read = spoil_some_reads;
    int codes = 0;
    for (int round = 0; round < 500; round++) codes |= ask_everything();
    CHECK(codes & 1 << ompd_rc_error);
  }
}

static ompd_rc_t change_version(void *buffer, ompd_size_t size) {
  if (size > 16) ((char *)buffer)[16] ^= 1;
  return ompd_rc_ok;
}

static ompd_rc_t find_nothing() { return ompd_rc_error; }

static void other_runtimes(void) {
  after_read = change_version;
  CHECK_EQUAL(ompd_process_initialize(CONTEXT, &space), ompd_rc_incompatible);
  after_read = NULL;
  ompd_callbacks_t without_symbols = callbacks;
  without_symbols.symbol_addr_lookup = find_nothing;
  OK(ompd_initialize(201811, &without_symbols));
  CHECK_EQUAL(ompd_process_initialize(CONTEXT, &space), ompd_rc_incompatible);
}

static _Thread_local int mallocs;

void *malloc(size_t size) {
  extern void *__libc_malloc(size_t);
  return mallocs++, __libc_malloc(size);
}

static ompd_rc_t allocate_uncounted(ompd_size_t size, void **memory) { return mallocs--, allocate(size, memory); }

static void only_callbacks_allocate(void) {
  ompd_callbacks_t uncounted = callbacks;
  uncounted.alloc_memory = allocate_uncounted;
  int before = mallocs;
  OK(ompd_initialize(202111, &uncounted));
  ask_everything();
  CHECK_EQUAL(mallocs, before);
}

static void without_omp_debug(void) {
  char ***locations = dlvsym(RTLD_DEFAULT, "ompd_dll_locations", "VERSION");
  CHECK_EQUAL(access(**locations, R_OK), 0);
  CHECK_EQUAL(icv(space, "debug-var"), 0);
#pragma omp parallel num_threads(1)
  CHECK_EQUAL(ask_everything(), 1 << ompd_rc_ok | 1 << ompd_rc_unavailable | 1 << ompd_rc_needs_state_tracking);
  waiting_threads();
  thread_t worker;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) worker = this_thread();
  ompd_word_t state;
  parallel_t parallel;
  OK(ompd_get_state(worker, &state, NULL));
  CHECK_EQUAL(state, ompt_state_idle);
  CHECK_EQUAL(ompd_get_curr_parallel_handle(worker, &parallel), ompd_rc_unavailable);
}

static void forked_child(void) {
  pid_t worker;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) worker = gettid();
  if (fork() == 0) {
    attach();
    thread_t thread = this_thread();
    CHECK_EQUAL(ompd_get_thread_handle(space, LWP, sizeof worker, &worker, &thread), ompd_rc_unavailable);
    waiting_threads();
    _exit(0);
  }
  int status;
  wait(&status);
  CHECK_EQUAL(status, 0);
}

int main(int count, char **words) {
  omp_set_max_active_levels(2);
  attach();
#define CASE(name)                                                                                                     \
  if (!strcmp(words[1], #name)) return name(), 0
  CASE(icvs);
  CASE(control_variables);
  CASE(waiting_threads);
  CASE(stale_handles);
  CASE(null_arguments);
  CASE(damaged_memory);
  CASE(other_runtimes);
  CASE(only_callbacks_allocate);
  CASE(without_omp_debug);
  CASE(forked_child);
  return 2;
}
