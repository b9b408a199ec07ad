// A debugger whose target is its own process. It may look at any thread that is not moving, such as the caller.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <omp-tools.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK_EQUAL(found, wanted)                                                                                     \
  do {                                                                                                                 \
    long long found_ = (long long)(found), wanted_ = (long long)(wanted);                                              \
    if (found_ != wanted_) {                                                                                           \
      fprintf(stderr, "%s:%d: %s is %lld, and %s is %lld\n", __FILE__, __LINE__, #found, found_, #wanted, wanted_);    \
      _exit(1);                                                                                                        \
    }                                                                                                                  \
  } while (0)
#define CHECK(condition) CHECK_EQUAL(!!(condition), 1)
#define OK(call) CHECK_EQUAL(call, ompd_rc_ok)

enum { PTHREAD, LWP };

typedef ompd_thread_handle_t *thread_t;
typedef ompd_parallel_handle_t *parallel_t;
typedef ompd_task_handle_t *task_t;

static int memory_file = -1;
static ompd_address_space_handle_t *space;
static atomic_long live_allocations;
static int is_out_of_memory;
// Sees, and may change or fail, each read.
static ompd_rc_t (*after_read)(void *buffer, ompd_size_t size);

static ompd_rc_t allocate(ompd_size_t size, void **memory) {
  if (is_out_of_memory) return ompd_rc_nomem;
  live_allocations++;
  *memory = malloc(size);
  return ompd_rc_ok;
}

static ompd_rc_t release(void *memory) {
  live_allocations--;
  free(memory);
  return ompd_rc_ok;
}

static ompd_rc_t sizes(ompd_address_space_context_t *context, ompd_device_type_sizes_t *sizes) {
  *sizes = (ompd_device_type_sizes_t){1, sizeof(short), sizeof(int), sizeof(long), sizeof(long long), sizeof(void *)};
  return ompd_rc_ok;
}

static int program_base(struct dl_phdr_info *first, size_t size, void *base) {
  *(ompd_addr_t *)base = first->dlpi_addr;
  return 1;
}

// A Rust program does not export its symbols, so the test passes what `nm` says.
static ompd_rc_t look_up(ompd_address_space_context_t *context, ompd_thread_context_t *thread, const char *name,
                         ompd_address_t *found, const char *file) {
  if (getenv(name)) {
    dl_iterate_phdr(program_base, &found->address);
    found->address += strtoull(getenv(name), NULL, 16);
  } else {
    found->address = (ompd_addr_t)dlsym(RTLD_DEFAULT, name);
  }
  return found->address ? ompd_rc_ok : ompd_rc_error;
}

static ompd_rc_t read_memory(ompd_address_space_context_t *context, ompd_thread_context_t *thread,
                             const ompd_address_t *from, ompd_size_t size, void *buffer) {
  if (pread(memory_file, buffer, size, from->address) != size) return ompd_rc_error;
  return after_read ? after_read(buffer, size) : ompd_rc_ok;
}

static const ompd_callbacks_t callbacks = {allocate, release, NULL, sizes, look_up, read_memory};
#define CONTEXT ((ompd_address_space_context_t *)&callbacks)

static void attach(void) {
  memory_file = open("/proc/self/mem", O_RDONLY);
  OK(ompd_initialize(202111, &callbacks));
  OK(ompd_process_initialize(CONTEXT, &space));
}

static thread_t this_thread(void) {
  thread_t thread;
  pid_t id = gettid();
  OK(ompd_get_thread_handle(space, LWP, sizeof id, &id, &thread));
  return thread;
}

static ompd_icv_id_t icv_id(const char *wanted, ompd_scope_t *scope) {
  ompd_icv_id_t id = 0;
  for (int more, differs = 1; differs;) {
    const char *name;
    OK(ompd_enumerate_icvs(space, id, &id, &name, scope, &more));
    differs = strcmp(name, wanted);
    release((void *)name);
  }
  return id;
}

// The value, or its first element. The handle is of the ICV's own scope.
static ompd_word_t icv(void *handle, const char *name) {
  ompd_scope_t scope;
  ompd_icv_id_t id = icv_id(name, &scope);
  ompd_word_t value;
  ompd_rc_t code = ompd_get_icv_from_scope(handle, scope, id, &value);
  if (code != ompd_rc_incomplete) OK(code);
  return value;
}
