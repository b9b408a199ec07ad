// Stands in for NVIDIA's driver, so that a machine with no GPU tests the queues, the staging and `nowait`.
//
// Each stream is a thread that lags behind its callers, so a missing wait gives a wrong result. A copy may touch only
// memory that the driver knows. It cannot run PTX: a kernel is gcc's host code for the same region, as
// `image.c` arranges. GPUS=0 leaves it with no device.
#define _GNU_SOURCE
#include <pthread.h>

#include "check.h"

enum { OUT_OF_MEMORY = 2, DEINITIALIZED = 4, NOT_FOUND = 500, NOT_READY = 600, ILLEGAL_ADDRESS = 700, MEMORY = 1 << 30 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
#define LOCKED(...) (pthread_mutex_lock(&lock), ({ __VA_ARGS__; }), pthread_cond_broadcast(&changed), pthread_mutex_unlock(&lock))

static struct { char *start; size_t size; } blocks[1 << 14];
static size_t block_count, bytes_in_use;
static int failure;

static int is_known(const char *start, size_t size) {
  int found = 0;
  LOCKED(for (size_t i = 0; i < block_count; i++) found |= start >= blocks[i].start && start + size <= blocks[i].start + blocks[i].size);
  return found;
}

static void know(char *start, size_t size) {
  LOCKED(CHECK(block_count < LENGTH(blocks)); blocks[block_count].start = start, blocks[block_count++].size = size, bytes_in_use += size);
}

int cuMemAlloc_v2(char **block, size_t size) {
  if (size > MEMORY || bytes_in_use + size > MEMORY) return OUT_OF_MEMORY;
  know(*block = aligned_alloc(256, size), size);
  memset(*block, 0xcc, size < 4096 ? size : 4096);
  return 0;
}

int cuMemFree_v2(char *block) {
  size_t i = 0;
  LOCKED(while (blocks[i].start != block) CHECK(++i < block_count); bytes_in_use -= blocks[i].size, blocks[i] = blocks[--block_count]);
  return free(block), 0;
}

int cuMemHostAlloc(char **block, size_t size) { return cuMemAlloc_v2(block, size); }
int cuMemFreeHost(char *block) { return cuMemFree_v2(block); }
int cuPointerGetAttribute(int *kind, int which, char *address) { return !is_known(address, 1); }

typedef struct Stream Stream;
typedef struct { Stream *stream; long position; double time; } Event;
typedef struct { enum { COPY, FILL, KERNEL, MARK, AWAIT } kind; char *to, *from; size_t size; Event event; } Operation;
struct Stream { long queued, done; Operation operations[256]; };

static void await_position(Stream *stream, long position) {
  if (stream) LOCKED(while (stream->done < position) pthread_cond_wait(&changed, &lock));
}

// gcc's kernels keep their settings in global variables.
static void run_alone(void (*kernel)(void *), void *arguments) {
  static int running;
  CHECK_EQ(bump(&running), 0);
  kernel(arguments);
  __atomic_store_n(&running, 0, __ATOMIC_SEQ_CST);
}

static void *serve(void *argument) {
  for (Stream *stream = argument;;) {
    Operation next;
    LOCKED(while (stream->done == stream->queued) pthread_cond_wait(&changed, &lock); next = stream->operations[stream->done % 256]);
    if (stream->done % 4 == 0) usleep(30);
    if (next.kind == COPY) memmove(next.to, next.from, next.size);
    if (next.kind == FILL) memset(next.to, (int)(size_t)next.from, next.size);
    if (next.kind == KERNEL && getenv("FAULT")) failure = ILLEGAL_ADDRESS;
    if (next.kind == KERNEL && !failure) run_alone((void (*)(void *))next.to, next.from);
    if (next.kind == MARK) ((Event *)next.to)->time = clock();
    if (next.kind == AWAIT) await_position(next.event.stream, next.event.position);
    LOCKED(stream->done++);
  }
}

static int queue(Stream *stream, Operation operation) {
  await_position(stream, stream->queued - 200);
  LOCKED(stream->operations[stream->queued++ % 256] = operation);
  return failure;
}

int cuStreamCreate(Stream **stream) {
  pthread_t thread;
  return pthread_create(&thread, 0, serve, *stream = calloc(1, sizeof(Stream)));
}

static int query(Stream *stream, long position) {
  int is_done;
  sched_yield();
  LOCKED(is_done = !stream || stream->done >= position);
  return is_done ? failure : NOT_READY;
}

int cuStreamQuery(Stream *stream) { return query(stream, stream->queued); }
int cuStreamSynchronize(Stream *stream) { return await_position(stream, stream->queued), failure; }
int cuStreamWaitEvent(Stream *stream, Event *event) {
  Event now;
  LOCKED(now = *event);
  return queue(stream, (Operation){AWAIT, .event = now});
}

int cuEventCreate(Event **event) { return !(*event = calloc(1, sizeof(Event))); }
int cuEventQuery(Event *event) { return query(event->stream, event->position); }
int cuEventSynchronize(Event *event) { return await_position(event->stream, event->position), failure; }
int cuEventElapsedTime(float *milliseconds, Event *first, Event *last) { return *milliseconds = (last->time - first->time) / 1e3, 0; }
int cuEventRecord(Event *event, Stream *stream) {
  queue(stream, (Operation){MARK, (char *)event});
  LOCKED(event->stream = stream, event->position = stream->queued);
  return failure;
}

int cuMemcpyAsync(char *to, char *from, size_t size, Stream *stream) {
  CHECK(is_known(to, size) && is_known(from, size));
  return queue(stream, (Operation){COPY, to, from, size});
}

int cuMemsetD8Async(char *to, unsigned char byte, size_t size, Stream *stream) {
  CHECK(is_known(to, size));
  return queue(stream, (Operation){FILL, to, (char *)(size_t)byte, size});
}

int cuLaunchKernel(char *function, int x, int y, int z, int lanes, int warps, int depth, int shared, Stream *stream, char ***arguments) {
  CHECK(x > 0 && lanes == 32 && is_known(*arguments[0], 0) && is_known(*arguments[1], x * warps * (size_t)*arguments[2]));
  return queue(stream, (Operation){KERNEL, function, *arguments[0]});
}

int cuModuleGetFunction(void **function, void *module, const char *name) { return sscanf(name, "%p", function) != 1; }

#define GIVES(name, type, value) int name(type *result) { return *result = (value), 0; }
#define SUCCEEDS(name) int name(void) { return 0; }
GIVES(cuDeviceGetCount, int, getenv("GPUS") ? atoi(getenv("GPUS")) : 1)
GIVES(cuDeviceGet, int, 0)
GIVES(cuDeviceTotalMem_v2, size_t, MEMORY)
GIVES(cuDevicePrimaryCtxRetain, void *, &lock)
GIVES(cuModuleLoadData, void *, &lock)
static int ended;
static void end(void) { ended = getenv("ENDS_EARLY") ? DEINITIALIZED : 0; }
int cuInit(void) { return atexit(end); }
int cuCtxGetCurrent(void) { return ended; }
int cuCtxSetCurrent(void) { return ended; }
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuLinkCreate_v2) SUCCEEDS(cuLinkAddData_v2) SUCCEEDS(cuLinkComplete) SUCCEEDS(cuLinkDestroy)
int cuDeviceGetUuid_v2(char *uuid) { return !memset(uuid, 1, 16); }
int cuModuleGetGlobal_v2(void) { return NOT_FOUND; }
int cuGetErrorString(int status, const char **text) { return *text = "the driver's words", 0; }
// Two processors of 65,536 registers. A kernel takes 128 a lane, and may have 1,024 lanes.
int cuDeviceGetAttribute(int *value, int which) { return *value = which == 82 ? 65536 : 2, 0; }
int cuFuncGetAttribute(int *value, int which) { return *value = which == 0 ? 1024 : 128, 0; }
