// One self-checking use of each construct. All members of a team call it, with the same seed and the same `Shared`.
#include "process.h"

enum { N = 600, ITEMS = 8, MOST_TASKS = 3000 };

typedef struct {
  int runs[N], next, items[ITEMS];
  omp_lock_t lock;
  omp_nest_lock_t nest;
} Shared;

// Sometimes sends the other members to sleep.
static void dawdle(uint64_t *seed) {
  int num = draw(seed, 40 * omp_get_num_threads()), micros = draw(seed, 1500);
  if (num == omp_get_thread_num()) usleep(micros);
}

static void choose_schedule(uint64_t *seed) {
  omp_sched_t kind = 1 + draw(seed, 4);
  if (draw(seed, 3) == 0) kind |= omp_sched_monotonic;
  omp_set_schedule(kind, draw(seed, 5));
}

static void loops(Shared *s, uint64_t seed) {
  int n = draw(&seed, N), count = 1 + draw(&seed, 4);
  for (int loop = 0; loop < count; loop++) {
    choose_schedule(&seed), dawdle(&seed);
#pragma omp for schedule(runtime) nowait
    for (int i = 0; i < n; i++) bump(&s->runs[i]);
  }
#pragma omp barrier
#pragma omp single
  CHECK_ALL(s->runs, n, count);
}

static void ordered(Shared *s, uint64_t seed) {
  int n = draw(&seed, 50);
  choose_schedule(&seed);
#pragma omp for schedule(runtime) ordered
  for (int i = 0; i < n; i++) {
#pragma omp ordered
    CHECK_EQ(s->next++, i);
  }
#pragma omp single
  CHECK_ALL(&s->next, 1, n);
}

static void doacross(Shared *s, uint64_t seed) {
  int n = 1 + draw(&seed, 60);
#pragma omp for schedule(dynamic) ordered(1)
  for (int i = 1; i <= n; i++) {
#pragma omp ordered depend(sink : i - 1)
    CHECK_EQ(++s->next, i);
#pragma omp ordered depend(source)
  }
#pragma omp single
  CHECK_ALL(&s->next, 1, n);
}

static void sections_and_broadcast(Shared *s, uint64_t seed) {
  uint64_t copy;
#pragma omp sections
  {
#pragma omp section
    s->items[0]++;
#pragma omp section
    s->items[1]++;
  }
#pragma omp single copyprivate(copy)
  {
    CHECK_ALL(s->items, 2, 1);
    copy = seed;
  }
  CHECK(copy == seed);
}

static void exclusion(Shared *s, uint64_t seed) {
  for (int i = 0; i < 10; i++) {
#pragma omp critical(soak)
    bump_unprotected(&s->items[0]);
    omp_set_lock(&s->lock), dawdle(&seed), bump_unprotected(&s->items[1]), omp_unset_lock(&s->lock);
    for (int depth = 0; depth < 2; depth++) omp_set_nest_lock(&s->nest);
    bump_unprotected(&s->items[2]);
    for (int depth = 0; depth < 2; depth++) omp_unset_nest_lock(&s->nest);
  }
#pragma omp barrier
#pragma omp single
  CHECK_ALL(s->items, 3, 10 * omp_get_num_threads());
}

static int leaves(int depth) {
  int left, right;
  if (depth == 0) return 1;
#pragma omp task shared(left) final(depth == 2) priority(depth % 3 == 0)
  left = leaves(depth - 1);
#pragma omp task shared(right) if (depth % 4)
  right = leaves(depth - 1);
#pragma omp taskwait
  return left + right;
}

// No task waits for its children.
static void scatter(int *count, int depth) {
  bump(count);
  for (int i = 0; depth > 0 && i < 2; i++) {
#pragma omp task
    scatter(count, depth - 1);
  }
}

static void task_trees(Shared *s, uint64_t seed) {
  int depth = draw(&seed, 10), own = 0;
  dawdle(&seed);
  if (omp_get_thread_num() % 3 == 0) CHECK_EQ(leaves(depth), 1 << depth);
#pragma omp taskgroup
  scatter(&own, depth / 2);
  CHECK_EQ(own, (2 << depth / 2) - 1);
#pragma omp single
  scatter(&s->next, depth);
#pragma omp single
  CHECK_ALL(&s->next, 1, (2 << depth) - 1);
}

static void dependences(Shared *s, uint64_t seed) {
#pragma omp single
  {
    int expected[ITEMS] = {0}, *items = s->items;
    for (int left = draw(&seed, 400); left > 0; left--) {
      int to = draw(&seed, ITEMS), from = draw(&seed, ITEMS), seen = expected[from];
      omp_event_handle_t event;
      switch (draw(&seed, 8)) {
      case 0:
#pragma omp task depend(inout : items[to]) detach(event)
        items[to]++;
#pragma omp task
        omp_fulfill_event(event);
        break;
      case 1:
      case 2:
#pragma omp task depend(mutexinoutset : items[to])
        bump_unprotected(&items[to]);
        break;
      default:
#pragma omp task depend(in : items[from]) depend(inout : items[to]) priority(left % 16 == 0) if (left % 50)
        {
          CHECK_EQ(items[from], seen);
          items[to]++;
        }
      }
      expected[to]++;
    }
#pragma omp taskwait
    for (int i = 0; i < ITEMS; i++) CHECK_ALL(&items[i], 1, expected[i]);
  }
}

static void sum_in_taskloop(long n, long grain) {
  long sum = 0;
#pragma omp taskloop reduction(+ : sum) grainsize(grain)
  for (long i = 1; i <= n; i++) sum += i;
  CHECK_EQ(sum, n * (n + 1) / 2);
}

static void taskloop(Shared *s, uint64_t seed) {
#pragma omp single
  {
    long n = 1 + draw(&seed, MOST_TASKS);
    sum_in_taskloop(n, 1 + draw(&seed, 20));
  }
}

// Without OMP_CANCELLATION these run to their ends.
static void cancellation(Shared *s, uint64_t seed) {
  int at = draw(&seed, N);
  choose_schedule(&seed);
#pragma omp for schedule(runtime)
  for (int i = 0; i < N; i++) {
#pragma omp cancel for if (i == at)
  }
#pragma omp taskgroup
  for (int i = 0; i < 10; i++) {
#pragma omp task
    {
#pragma omp cancel taskgroup if (i == at % 10)
    }
  }
}

static void nested_region(Shared *s, uint64_t seed) {
  int threads = 1 + draw(&seed, 3), in_task = draw(&seed, 2);
#pragma omp task if (in_task)
  check_region(threads);
}

static void (*const CONSTRUCTS[])(Shared *, uint64_t) = {
  loops, ordered, doacross, sections_and_broadcast, exclusion, task_trees, dependences, taskloop, cancellation, nested_region,
};
