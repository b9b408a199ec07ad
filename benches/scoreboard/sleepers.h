// Work that sleeps, so that elapsed time shows the balance that a machine with as many cores as threads would get.
// A case prints its ideal time to the error stream. A task that would wait for ever gives up after TIMEOUT.
#include "harness.h"
#include <poll.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MS = 1000, TIMEOUT = 1000 * MS, MOST = 10000 };
static int cost[MOST];
static atomic_long slept, naps;
static double began;

static void doze(long micros) {
  struct timespec t = {micros / 1000000, micros % 1000000 * 1000};
  while (nanosleep(&t, &t)) {}
}

// Stands for computing.
static void nap(long micros) {
  if (micros) slept += micros, naps++, doze(micros);
}

static void start(int threads) {
  prctl(PR_SET_TIMERSLACK, 1);
  omp_set_num_threads(threads);
  #pragma omp parallel
  KEEP(0);
  began = now_ns();
}

static double stop(long naps_wanted, long critical_path) {
  double took = now_ns() - began;
  long share = slept / omp_get_max_threads();
  CHECK(naps == naps_wanted);
  fprintf(stderr, "ideal %ld ms\n", (share > critical_path ? share : critical_path) / MS);
  return took;
}

static void wait_until(atomic_int *count, int wanted) {
  while (*count < wanted && now_ns() - began < TIMEOUT * 1e3) doze(200);
}

static void set_cost(int first, int count, int micros) {
  for (int i = first; i < first + count; i++) cost[i] = micros;
}

__attribute__((noinline)) static void dynamic_loop(int trips) {
  #pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < trips; i++) nap(cost[i]);
}

// gcc before 9 and clang before 11 compile a plain `schedule(dynamic)` to this.
__attribute__((noinline)) static void monotonic_loop(int trips) {
  #pragma omp parallel for schedule(monotonic : dynamic)
  for (int i = 0; i < trips; i++) nap(cost[i]);
}

// A pass over blocks finds nothing to do many times, and then a run of them is dirty.
static double after_idle_passes(void (*pass)(int), int threads, int dirty, int micros) {
  start(threads);
  for (int r = 0; r < 300; r++) pass(256);
  doze(300 * MS);
  for (int r = 0; r < 30; r++) pass(256);
  set_cost(0, dirty, micros);
  began = now_ns();
  pass(256);
  return stop(dirty, 0);
}

static long fib(int n) {
  long a, b;
  if (n < 2) return n;
  #pragma omp task shared(a)
  a = fib(n - 1);
  #pragma omp task shared(b)
  b = fib(n - 2);
  #pragma omp taskwait
  return a + b;
}

#define CASE(name) {#name, 0, name}
