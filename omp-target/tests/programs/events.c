// A tool and a program in one. It prints "event line offset" for each event: the source line that the event must
// point to, and where in this file it does point. FORM=older uses the callbacks of OpenMP 5.0, and FORM=trace records.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp-tools.h>

#include "check.h"

// Each step is on one line, and has finished before the next starts.
#define STEP(...) line = __LINE__; __VA_ARGS__; PRAGMA(omp taskwait); if (flush) flush(device)
#define IS(name) (!strcmp(getenv("FORM"), name))
#ifdef __clang__
#define IS_GCC 0
#else
#define IS_GCC 1
#endif

static volatile int line;
// From a return address back into its call.
static int step_back = 1;
static int finalized, loaded;
static ompt_device_t *device;
static ompt_function_lookup_t device_lookup;
static ompt_flush_trace_t flush;
static ompt_get_target_info_t get_target_info;
static const char *const TARGETS[] = {0, "target", "enter", "exit", "update", [9] = "target-nowait", "enter-nowait", "exit-nowait", "update-nowait"};
static const char *const OPS[] = {0, "alloc", "to", "from", "delete", "associate", "disassociate", 0, "memset"};

static void say(const char *event, const void *codeptr) {
  Dl_info ours, theirs;
  if (!line) codeptr = 0;
  CHECK(!finalized && dladdr(say, &ours) && dladdr(codeptr ? codeptr : say, &theirs));
  if (codeptr && theirs.dli_fbase != ours.dli_fbase) FAIL("%s at line %d points into %s", event, line, theirs.dli_fname);
  printf("%s %d %tx\n", event, codeptr ? line : 0, codeptr ? (char *)codeptr - step_back - (char *)ours.dli_fbase : 0);
}

static void say_map(unsigned count, void **host, void **on_device, size_t *bytes, unsigned *flags, const void *codeptr) {
  for (unsigned i = 0; i < count; i++) {
    char event[40];
    CHECK(host[i] && on_device[i] && host[i] != on_device[i]);
    sprintf(event, "map:%zu:%x", bytes[i], flags[i]);
    say(event, codeptr);
  }
}

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t end, int number, ompt_data_t *task, ompt_data_t *target_task,
                      ompt_data_t *target, const void *codeptr) {
  CHECK(number == 0 && task && target_task && target->value == (end == ompt_scope_begin ? 0 : line));
  target->value = line;
  say(end == ompt_scope_begin ? TARGETS[kind] : "end", codeptr);
}

static void on_op(ompt_scope_endpoint_t end, ompt_data_t *target_task, ompt_data_t *target, ompt_id_t *id, ompt_target_data_op_t kind,
                  void *from, int from_device, void *to, int to_device, size_t bytes, const void *codeptr) {
  uint64_t number, target_id, op_id;
  if (end == ompt_scope_begin) return (void)(*id = 77);
  CHECK_EQ(*id, 77);
  if (get_target_info(&number, &target_id, &op_id)) CHECK(number == 0 && target_id == line && op_id == 77);
  if (kind == ompt_target_data_alloc) CHECK(to && to_device == 0 && from_device == omp_get_initial_device());
  say(OPS[kind], codeptr);
}

static void on_submit(ompt_scope_endpoint_t end, ompt_data_t *target, ompt_id_t *id, unsigned teams) {
  CHECK_EQ(target->value, line);
  if (end == ompt_scope_begin) say(teams == 3 ? "submit:3" : "submit", 0);
}

static void on_map(ompt_data_t *target, unsigned count, void **host, void **on_device, size_t *bytes, unsigned *flags, const void *codeptr) {
  CHECK_EQ(target->value, line);
  say_map(count, host, on_device, bytes, flags, codeptr);
}

static ompt_id_t current;
static void on_older_target(ompt_target_t kind, ompt_scope_endpoint_t end, int number, ompt_data_t *task, ompt_id_t id, const void *codeptr) {
  static ompt_id_t previous;
  CHECK(end == ompt_scope_begin ? id && id != previous : id == current);
  previous = id, current = end == ompt_scope_begin ? id : 0;
  say(end == ompt_scope_begin ? TARGETS[kind] : "end", codeptr);
}

static void on_older_op(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t kind, void *from, int from_device, void *to,
                        int to_device, size_t bytes, const void *codeptr) {
  CHECK(target == current && id && id != target && (to || kind != ompt_target_data_alloc));
  say(OPS[kind], codeptr);
}

static void on_older_submit(ompt_id_t target, ompt_id_t id, unsigned teams) {
  CHECK(target == current && id && id != target);
  say(teams == 3 ? "submit:3" : "submit", 0);
}

static void on_older_map(ompt_id_t target, unsigned count, void **host, void **on_device, size_t *bytes, unsigned *flags, const void *codeptr) {
  CHECK_EQ(target, current);
  say_map(count, host, on_device, bytes, flags, codeptr);
}

// Room for two records, so that buffers fill in the middle of constructs.
static void on_request(int number, ompt_buffer_t **buffer, size_t *bytes) { *buffer = malloc(*bytes = 300); }

static void read_record(ompt_record_ompt_t *record) {
  static ompt_device_time_t clock;
  ompt_device_time_t end = record->time;
  ompt_record_target_t *target = (void *)&record->record;
  ompt_record_target_data_op_t *op = (void *)&record->record;
  ompt_record_target_kernel_t *kernel = (void *)&record->record;
  ompt_record_target_map_t *map = (void *)&record->record;
  if (record->type == ompt_callback_target) {
    on_older_target(target->kind, target->endpoint, target->device_num, 0, target->target_id, target->codeptr_ra);
  } else if (record->type == ompt_callback_target_data_op) {
    on_older_op(record->target_id, op->host_op_id, op->optype, 0, 0, op->dest_addr, 0, op->bytes, op->codeptr_ra);
    end = op->end_time;
  } else if (record->type == ompt_callback_target_submit) {
    on_older_submit(record->target_id, kernel->host_op_id, kernel->requested_num_teams);
    CHECK_EQ(kernel->granted_num_teams, kernel->requested_num_teams);
    end = kernel->end_time;
  } else {
    on_older_map(map->target_id, map->nitems, map->host_addr, map->device_addr, map->bytes, map->mapping_flags, map->codeptr_ra);
  }
  CHECK(record->thread_id && record->time > 0 && clock <= record->time && record->time <= end);
  CHECK(end <= ((ompt_get_device_time_t)device_lookup("ompt_get_device_time"))(device));
  clock = end;
}

static void on_complete(int number, ompt_buffer_t *buffer, size_t bytes, ompt_buffer_cursor_t cursor, int owned) {
  CHECK(bytes > 0 && owned && flush(device));
  do read_record(((ompt_get_record_ompt_t)device_lookup("ompt_get_record_ompt"))(buffer, cursor));
  while (((ompt_advance_buffer_cursor_t)device_lookup("ompt_advance_buffer_cursor"))(device, buffer, bytes, cursor, &cursor));
  free(buffer);
}

static void on_initialize(int number, const char *kind, ompt_device_t *handle, ompt_function_lookup_t lookup, const char *text) {
  if (number != 0) return;
  say("initialize", 0);
  if (!IS("trace")) return;
  device = handle, device_lookup = lookup, flush = (ompt_flush_trace_t)lookup("ompt_flush_trace");
  CHECK_EQ(((ompt_set_trace_ompt_t)lookup("ompt_set_trace_ompt"))(device, 1, 0), ompt_set_always);
  CHECK(((ompt_start_trace_t)lookup("ompt_start_trace"))(device, on_request, on_complete));
}

static void on_finalize(int number) { if (number == 0) say("finalize", 0); }
static void on_unload(int number, uint64_t module) { CHECK_EQ(module, loaded); say("unload", 0); }
static void on_load(int number, const char *file, int64_t offset, void *in_file, size_t bytes, void *host, void *address, uint64_t module) {
  // gcc has PTX for a GPU, and no image for a CPU.
  CHECK(IS_GCC || (bytes > 0 && !memcmp(host, "\177ELF", 4)));
  loaded = module;
  say("load", 0);
}

static int start(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  get_target_info = (ompt_get_target_info_t)lookup("ompt_get_target_info");
#define LACKS(event) (getenv("LLVM") && (strstr(event, "map") || strstr(event, "unload")))
#define SET(event, callback) CHECK_EQ(set(ompt_callback_##event, (ompt_callback_t)callback), LACKS(#event) ? ompt_set_never : ompt_set_always)
  SET(device_initialize, on_initialize); SET(device_finalize, on_finalize); SET(device_load, on_load); SET(device_unload, on_unload);
  if (IS("newer")) { SET(target_emi, on_target); SET(target_data_op_emi, on_op); SET(target_submit_emi, on_submit); SET(target_map_emi, on_map); }
  if (IS("older")) { SET(target, on_older_target); SET(target_data_op, on_older_op); SET(target_submit, on_older_submit); SET(target_map, on_older_map); }
  return 1;
}

static void finish(ompt_data_t *data) { finalized = 1; }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {start, finish};
  return &tool;
}

// It runs after the tool's finalizer.
__attribute__((destructor)) static void last(void) {
  int x = 0;
  if (getenv("LLVM")) return;
#pragma omp target map(x)
  x = 1;
  CHECK(x == 1 && finalized);
}

void __tgt_target_data_begin(int64_t, int32_t, void **, void **, int64_t *, int64_t *);
void __tgt_target_data_end_nowait(int64_t, int32_t, void **, void **, int64_t *, int64_t *, int32_t, void *, int32_t, void *);
void *omp_target_memset(void *, int, size_t, int);
static void *block;

int main(void) {
  int x = 0, grid[2][4] = {0}, host = omp_get_initial_device();
  STEP(PRAGMA(omp target map(x)) x++);
  STEP(PRAGMA(omp target teams num_teams(3)) {});
  STEP(PRAGMA(omp target data map(to : x)) { PRAGMA(omp target update from(x)) });
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    STEP(PRAGMA(omp target enter data map(alloc : grid) nowait depend(out : x)));
    STEP(PRAGMA(omp target map(always, to : grid) nowait depend(inout : x)) grid[0][0]++);
    STEP(PRAGMA(omp target update to(grid) nowait));
    STEP(PRAGMA(omp target exit data map(delete : grid) nowait));
  }
#if !IS_GCC
  if (getenv("LLVM")) {
    // The runtime passes this on to LLVM's library, which so does not see the program's call.
    line = 0, omp_free(omp_alloc(4, llvm_omp_target_device_mem_alloc), omp_null_allocator);
    return 0;
  }

  void *address = &x;
  STEP(__tgt_target_data_begin(-1, 1, &address, &address, (int64_t[]){4}, (int64_t[]){1}));
  STEP(__tgt_target_data_end_nowait(-1, 1, &address, &address, (int64_t[]){4}, (int64_t[]){2}, 0, 0, 0, 0));
#endif
  size_t volume[] = {2, 2}, origin[] = {0, 0}, shape[] = {2, 4};
  STEP(block = omp_target_alloc(sizeof grid, 0));
#if !IS_GCC
  STEP(omp_target_memset(block, 0, 4, 0));
#endif
  STEP(omp_target_memcpy_rect(block, grid, sizeof(int), 2, volume, origin, origin, shape, shape, 0, host));
  STEP(omp_target_associate_ptr(grid, block, 4, 0, 0));
  STEP(omp_target_disassociate_ptr(grid, 0));
#if IS_GCC
  STEP(omp_target_free(block, 0));
#else
#pragma omp parallel num_threads(2)
#pragma omp single
  { STEP(omp_target_memcpy_async(grid, block, 4, 0, 0, host, 0, 0, 0)); }
  // The body's only call becomes a jump, so the body's own address stands for it. No flush follows, so the last record
  // arrives when the device is finalized.
  step_back = 0, line = __LINE__; PRAGMA(omp parallel num_threads(1)) omp_target_free(block, 0);
#endif
}
