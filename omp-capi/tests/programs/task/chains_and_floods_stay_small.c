// threads: 1 3
// env: OMP_MAX_TASK_PRIORITY=9 OMP_STACKSIZE=512K
// Each shape would overflow a small stack if every task ran inline, or take over 50 MB if none did.
#include "process.h"

enum { MANY = 200000 };
static int done;

static void relay_with_leaves(int left, int leaves) {
  if (left == 0) return;
  for (int i = 0; i < leaves; i++) {
#pragma omp task
    bump(&done);
  }
#pragma omp task
  relay_with_leaves(left - leaves, leaves);
}

static void relay_between_leaves(int left) {
  if (left == 0) return;
#pragma omp task
  peek(&done);
#pragma omp task
  relay_between_leaves(left - 1);
#pragma omp task
  bump(&done);
}

static void urgent_relay(int left) {
  if (left == 0) return;
  bump(&done);
#pragma omp task priority(1)
  urgent_relay(left - 1);
}

static void dependent_relay(int left) {
  int order;
  if (left == 0) return;
#pragma omp task depend(out : order)
  bump(&done);
#pragma omp task depend(in : order)
  dependent_relay(left - 1);
}

static void make(int shape) {
  static char items[MANY];
  switch (shape) {
  case 0: return relay_with_leaves(MANY, 1);
  case 1: return urgent_relay(MANY);
  case 2: return dependent_relay(MANY);
  case 11: return relay_between_leaves(MANY);
  case 8: return relay_with_leaves(10 * MANY, 1250);
  }
  for (int i = 0; i < MANY; i++) switch (shape) {
    case 3:
#pragma omp task priority(i % 10)
      bump(&done);
      break;
    case 4:
#pragma omp task depend(inout : items[0]) priority(i % 10)
      bump(&done);
      break;
    case 5:
#pragma omp task depend(in : items[0]) depend(out : items[i])
      bump(&done);
      break;
    case 6:
#pragma omp task depend(mutexinoutset : items[i % 3])
      bump(&done);
      break;
    case 9:
#pragma omp taskloop nogroup grainsize(1)
      for (int j = 0; j < 10; j++) j || bump(&done);
      break;
    case 10:
#pragma omp task untied
    {
      for (volatile int j = 0; j < 1000; j++) {}
#pragma omp taskyield
      bump(&done);
    } break;
    case 7: {
      omp_event_handle_t event;
#pragma omp task detach(event) depend(inout : items[0])
      bump(&done), omp_fulfill_event(event);
    }
    }
}

static void *run(void *unused) {
  for (int shape = 0; shape < 12; shape++) {
#pragma omp parallel
#pragma omp single
    make(shape);
    CHECK_ALL(&done, 1, shape == 8 ? 10 * MANY : MANY);
    if (status_field("VmHWM:") > 28 << 10) FAIL("shape %d took %ld kB", shape, status_field("VmHWM:"));
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 512 << 10);
  pthread_create(&thread, &attributes, run, NULL);
  pthread_join(thread, NULL);
}
