/* Seeded random nests of constructs, against the same source built without OpenMP.
     cc -O1 results.c -o serial; cc -O1 -fopenmp results.c -o nests -lpthread
     ./serial FIRST COUNT | ./nests [CALLERS]
   Each line is a seed and its result. `nests` exits 0 if it gets the same for all, under SIGPROF without SA_RESTART,
   with events fulfilled by a foreign thread, forks, and pauses. A seed that takes 40 seconds counts as a hang. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#define PARALLEL_ONLY(code) code
#else
#define PARALLEL_ONLY(code)
#endif

typedef unsigned long u64;
static int events[2];

static u64 mix(u64 a, u64 b) {
  u64 x = a * 0x9e3779b97f4a7c15 + b + 1;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9, x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}
static int pick(u64 seed, int salt, int n) { return mix(seed, ~salt) % n; }
/* A count of children, each of which gets a share of the budget. */
static int width(u64 seed, long budget) {
  long most = (long[]){2, 4, 9, 40, 300, 3000, 12000}[pick(seed, 1, 7)];
  return 1 + pick(seed, 2, most < budget ? most : budget);
}
static u64 value(u64 seed, long budget, int level);

static u64 leaf(u64 seed) {
  PARALLEL_ONLY(int what = pick(seed, 3, 3000); if (what == 0) usleep(300); else if (what < 3) sched_yield();
                else if (what < 60) for (volatile int i = 0; i < 2000; i++);)
  return mix(seed, 7);
}

static u64 tasks(u64 seed, long budget, int level) {
  int n = width(seed, budget);
  u64 *part = calloc(n, sizeof *part), sum = 0;
  for (int i = 0; i < n; i++) {
    u64 s = mix(seed, i);
    #pragma omp task if (pick(s, 4, 9)) final(!pick(s, 5, 30)) priority(pick(seed, 6, 3) ? 0 : pick(s, 6, 4))
    part[i] = value(s, budget / n, level);
    if (!pick(s, 7, 20)) {
      #pragma omp taskyield
    }
  }
  #pragma omp taskwait
  for (int i = 0; i < n; i++) sum = mix(sum, part[i]);
  free(part);
  return sum;
}

static void scatter(u64 seed, long budget, int level, _Atomic u64 *sum) {
  if (budget < 3 || !pick(seed, 8, 12)) { *sum += value(seed, budget, level); return; }
  long first = pick(seed, 9, 2) ? 1 : budget / 2;
  #pragma omp task
  scatter(mix(seed, 1), first, level, sum);
  #pragma omp task
  scatter(mix(seed, 2), budget - first - 1, level, sum);
}

static u64 group(u64 seed, long budget, int level) {
  _Atomic u64 loose = 0;
  u64 sum = 0;
  int n = width(seed, budget);
  #pragma omp taskgroup task_reduction(+ : sum)
  for (int i = 0; i < n; i++) {
    #pragma omp task in_reduction(+ : sum) shared(loose)
    { scatter(mix(seed, i), budget / n, level, &loose); sum += mix(seed, i); }
  }
  return mix(sum, loose);
}

static u64 graph(u64 seed, long budget, int level) {
  int n = width(seed, budget), cells = 1 + pick(seed, 10, 24), detaches = !pick(seed, 11, 3);
  u64 cell[24] = {0}, *c = cell, sum = 0;
  _Atomic u64 seen = 0;
  for (int i = 0; i < n; i++) {
    u64 s = mix(seed, i);
    int a = pick(s, 12, cells), b = pick(s, 13, cells), what = pick(s, 14, 16);
    if (what < 6) {
      #pragma omp task depend(in : c[a]) depend(inout : c[b]) if (pick(s, 15, 16)) priority(pick(seed, 6, 3) ? 0 : pick(s, 6, 4))
      { u64 v = value(s, budget / n, level); c[b] = mix(c[b], c[a] + v); }
    } else if (what < 10) {
      #pragma omp task depend(in : c[a], c[b]) shared(seen)
      seen += mix(c[a], c[b] + value(s, budget / n, level));
    } else if (what < 14) {
      #pragma omp task depend(mutexinoutset : c[a], c[b])
      { u64 old = c[a], v = value(s, budget / n, level); c[a] = old + v, c[b] += 3; }
    } else if (what == 14 && detaches) {
      PARALLEL_ONLY(omp_event_handle_t event;)
      #pragma omp task depend(inout : c[a]) detach(event)
      { c[a] = mix(c[a], s); PARALLEL_ONLY(if (write(events[1], &event, sizeof event) != sizeof event) abort();) }
    } else if (!pick(s, 16, 8)) {
      #pragma omp taskwait depend(in : c[a])
      sum = mix(sum, c[a]);
    }
  }
  #pragma omp taskwait
  for (int i = 0; i < cells; i++) sum = mix(sum, cell[i]);
  return mix(sum, seen);
}

static u64 taskloop(u64 seed, long budget, int level) {
  int n = width(seed, budget), size = 1 + pick(seed, 17, 20), last = -1;
  u64 sum = 0;
  _Atomic u64 loose = 0;
  if (pick(seed, 18, 2)) {
    #pragma omp taskloop reduction(+ : sum) lastprivate(last) grainsize(size)
    for (int i = 0; i < n; i++) { u64 v = value(mix(seed, i), budget / n, level); sum += v, last = i; }
  } else {
    #pragma omp taskloop nogroup shared(loose) num_tasks(size * size) if (pick(seed, 19, 8))
    for (long i = 3L * n; i > 0; i -= 3) loose += value(mix(seed, i), budget / n, level);
    #pragma omp taskwait
  }
  return mix(sum + loose, last);
}

struct slot { _Atomic u64 loose; u64 sum, chain; int last; };

static void construct(u64 seed, long budget, int level, struct slot *out) {
  int n = width(seed, budget);
  long each = budget / n;
  PARALLEL_ONLY(omp_set_schedule((1 + pick(seed, 20, 4)) | (pick(seed, 21, 3) ? 0 : omp_sched_monotonic), pick(seed, 22, 4));)
  switch (pick(seed, 23, 10)) {
  case 0:
    #pragma omp for schedule(runtime) nowait
    for (int i = 0; i < n; i++) out->loose += value(mix(seed, i), each, level);
    break;
  case 1:
    #pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < n; i++) out->loose += value(mix(seed, i), each, level);
    break;
  case 2: {
    u64 *sum = &out->sum;
    #pragma omp for schedule(runtime) reduction(+ : sum[ : 1])
    for (int i = 0; i < n; i++) sum[0] += value(mix(seed, i), each, level);
    break;
  }
  case 3:
    #pragma omp for schedule(runtime) ordered nowait
    for (int i = 0; i < (n < 200 ? n : 200); i++) {
      u64 v = value(mix(seed, i), each, level);
      if (v % 4) {
        #pragma omp ordered
        out->chain = mix(out->chain, v);
      }
    }
    break;
  case 4:
    #pragma omp for schedule(dynamic) ordered(1) nowait
    for (int i = 0; i < (n < 200 ? n : 200); i++) {
      u64 v = value(mix(seed, i), each, level);
      #pragma omp ordered depend(sink : i - 1)
      out->chain = mix(out->chain, v);
      #pragma omp ordered depend(source)
    }
    break;
  case 5:
    #pragma omp sections nowait
    {
      #pragma omp section
      out->loose += value(mix(seed, 1), budget / 2, level);
      #pragma omp section
      scatter(mix(seed, 2), budget / 2, level, &out->loose);
    }
    break;
  case 6: {
    u64 v;
    #pragma omp single copyprivate(v)
    out->sum = v = value(mix(seed, 1), budget, level);
    if (v != out->sum) abort();
    break;
  }
  case 7: /* Many brief loops, of which a few are not. */
    for (int r = 0; r < 60; r++) {
      #pragma omp for schedule(runtime) nowait
      for (int i = 0; i < n % 90; i++) out->loose += r % 20 == 19 ? leaf(mix(seed + r, i)) : r + i;
    }
    break;
  case 8:
    #pragma omp for schedule(guided)
    for (int i = 0; i < n; i++) {
      u64 v = value(mix(seed, i), each, level);
      #pragma omp critical
      out->sum += v;
    }
    break;
  default:
    #pragma omp master
    scatter(seed, budget, level, &out->loose);
    if (pick(seed, 24, 2)) {
      #pragma omp barrier
    }
  }
}

static u64 region(u64 seed, long budget, int level) {
  int n = 1 + pick(seed, 25, 8), last = -1, trips = width(seed, 500);
  struct slot slots[8] = {0};
  u64 sum = 0;
  #pragma omp parallel num_threads(1 + pick(seed, 26, level ? 3 : 19))
  {
    for (int i = 0; i < n; i++) construct(mix(seed, i), 1 + budget / n, level + 1, &slots[i]);
    #pragma omp for schedule(dynamic) lastprivate(last) reduction(+ : sum) nowait
    for (int i = 0; i < trips; i++) last = i, sum += i;
  }
  for (int i = 0; i < n; i++) sum = mix(sum + slots[i].loose, slots[i].sum + slots[i].chain);
  return mix(sum, last);
}

static u64 value(u64 seed, long budget, int level) {
  if (budget < 4) return leaf(seed);
  int what = pick(seed, 27, budget > 150 && level < 3 ? 5 : 4);
  return (u64 (*[])(u64, long, int)){tasks, group, graph, taskloop, region}[what](mix(seed, 0), budget * 3 / 4, level);
}

static u64 result(u64 seed) {
  long budget = 30L << pick(seed, 28, 12);
  return pick(seed, 29, 8) ? region(seed, budget, 0) : value(seed, budget, 0);
}

#ifndef _OPENMP
int main(int argc, char **argv) {
  for (u64 seed = atol(argv[1]), end = seed + atol(argv[2]); seed < end; seed++) printf("%lu %lu\n", seed, result(seed));
}
#else
static _Atomic u64 latest, checked;
static int callers;

static void *fulfil(void *unused) {
  for (omp_event_handle_t event;;)
    if (read(events[0], &event, sizeof event) == sizeof event) omp_fulfill_event(event);
}

static void start_fulfiller(void) {
  pthread_t thread;
  if (pipe(events) || pthread_create(&thread, NULL, fulfil, NULL)) exit(77);
}

static void on_signal(int number) {
  if (number == SIGALRM) dprintf(2, "process %d hangs near seed %lu\n", getpid(), latest), _exit(2);
}

static void check(u64 seed, u64 expected) {
  alarm(40), latest = seed;
  omp_set_max_active_levels(1 + seed % 3);
  if (result(seed) != expected) dprintf(2, "seed %lu is wrong\n", seed), _exit(1);
  checked++;
}

static void *call(void *unused) {
  char line[64];
  for (u64 seed, expected; fgets(line, sizeof line, stdin) && sscanf(line, "%lu %lu", &seed, &expected) == 2;) {
    check(seed, expected);
    if (seed % 97 == 0 && callers == 1) omp_pause_resource_all(omp_pause_hard);
    if (seed % 23) continue;
    int status;
    pid_t child = fork();
    if (child == 0) start_fulfiller(), check(seed, expected), _exit(0);
    while (child > 0 && waitpid(child, &status, 0) < 0) {}
    if (child > 0 && status) dprintf(2, "the child for seed %lu ends with %#x\n", seed, status), _exit(1);
  }
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t threads[16];
  callers = argc > 1 ? atoi(argv[1]) : 1;
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_signal}, NULL);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal}, NULL);
  start_fulfiller();
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  for (int i = 1; i < callers; i++) pthread_create(&threads[i], NULL, call, NULL);
  call(NULL);
  for (int i = 1; i < callers; i++) pthread_join(threads[i], NULL);
  printf("%lu seeds right\n", checked);
  return !checked;
}
#endif
