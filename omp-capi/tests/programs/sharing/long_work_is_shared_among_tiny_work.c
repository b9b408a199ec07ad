// Random loops, trees and graphs hold a few long items among many tiny ones. Each long one must get its own thread.
// The arguments are the first seed and the end of the seeds.
// threads: 2 3 7 12 64
// env: OMP_WAIT_POLICY=passive
// env: OMP_CANCELLATION=false
#include "meeting.h"

enum { MOST_ITEMS = 4096, LOOPS = 6, CELLS = 8 };
// In a flood a task may run inside its creator, and this many queued tasks are none.
enum { FEW_TASKS = 128 };

struct work {
  struct meeting meeting;
  int items, runs[MOST_ITEMS];
  char is_long[MOST_ITEMS];
};

static uint64_t state;
static int threads;

static int between(int least, int most) { return least + draw(&state, most - least + 1); }
static int lesser(int a, int b) { return a < b ? a : b; }

static void make_long(struct work *work, int item) {
  work->meeting.size += !work->is_long[item];
  work->is_long[item] = 1;
}

// Makes up to `most` items long, no two in one chunk: in a row, at the end, or anywhere.
static void plan(struct work *work, int items, int chunk, int most) {
  *work = (struct work){.items = items};
  int chunks = (items + chunk - 1) / chunk, count = lesser(between(0, 1) ? most : between(0, most), chunks);
  int layout = between(0, 2), first = layout ? between(0, chunks - count) : chunks - count;
  for (int i = 0; i < count; i++) make_long(work, chunk * (layout == 2 ? between(0, chunks - 1) : first + i));
}

static void run(struct work *work, int item) {
  bump(&work->runs[item]);
  if (work->is_long[item]) attend(&work->meeting);
}

static void check(struct work *work) {
  CHECK_ALL(work->runs, work->items, 1);
  CHECK_EQ(work->meeting.arrived, work->meeting.size);
}

#define LOOP(...) \
  { \
    PRAGMA(omp for schedule(__VA_ARGS__) nowait) \
    for (int i = 0; i < work->items; i++) run(work, i); \
  } \
  break

static void loops(void) {
  static struct work works[LOOPS];
  int kinds[LOOPS], chunks[LOOPS], has_barrier[LOOPS], items = between(1, MOST_ITEMS);
  for (int nth = 0; nth < LOOPS; nth++) {
    // A loop of the same length as the last may start from what that one has learnt.
    if (between(0, 1)) items = between(1, between(0, 1) ? MOST_ITEMS : 4 * threads);
    kinds[nth] = between(0, 5), chunks[nth] = between(0, 1) ? 1 : between(2, 9), has_barrier[nth] = !between(0, 2);
    plan(&works[nth], items, chunks[nth], kinds[nth] < 4 ? threads : 0);
    // The runtime sizes these chunks, but it cannot put both ends in one.
    if (kinds[nth] >= 4 && items > 4 * chunks[nth]) make_long(&works[nth], 0), make_long(&works[nth], items - 1);
  }
#pragma omp parallel
  for (int nth = 0; nth < LOOPS; nth++) {
    struct work *work = &works[nth];
    omp_set_schedule(omp_sched_dynamic, chunks[nth]);
    switch (kinds[nth]) {
      case 0: LOOP(dynamic, chunks[nth]);
      case 1: LOOP(nonmonotonic : dynamic, chunks[nth]);
      case 2: LOOP(monotonic : dynamic, chunks[nth]);
      case 3: LOOP(runtime);
      case 4: LOOP(guided, chunks[nth]);
      case 5: LOOP(auto);
    }
    if (has_barrier[nth]) {
#pragma omp barrier
    }
  }
  for (int nth = 0; nth < LOOPS; nth++) check(&works[nth]);
}

static void tree(struct work *work, int from, int to, int fan, int waits) {
  if (to - from == 1) return run(work, from);
  int parts = to - from <= fan ? to - from : 2;
  for (int part = 0; part < parts; part++) {
#pragma omp task
    tree(work, from + (to - from) * part / parts, from + (to - from) * (part + 1) / parts, fan, waits);
  }
  if (waits) {
#pragma omp taskwait
  }
}

// A thread in `taskwait` runs only descendants, so the long leaves are siblings.
static void tree_with_waits(struct work *work) {
  int fan = between(2, threads), families = 1 << between(0, 5), family = between(0, families - 1);
  plan(work, fan * families, 1, 0);
  for (int i = 0; i < fan; i++) make_long(work, family * fan + i);
  tree(work, 0, work->items, fan, 1);
}

static void tree_without_waits(struct work *work) {
  plan(work, between(1, FEW_TASKS), 1, threads);
  tree(work, 0, work->items, between(2, 8), 0);
}

static void taskloop(struct work *work) {
  int grain = between(1, 4);
  // A tool is told of each task as the loop starts, so there they must be few.
  plan(work, grain * between(1, getenv("OMP_TOOL_LIBRARIES") ? FEW_TASKS : MOST_ITEMS / 4), grain, threads);
#pragma omp taskloop grainsize(grain)
  for (int i = 0; i < work->items; i++) run(work, i);
}

// From the first long task to the last all only read, so none of those depends on another.
static void graph(struct work *work) {
  static char cells[CELLS];
  plan(work, between(1, FEW_TASKS), 1, threads);
  for (int i = 0, made = 0; i < work->items; made += work->is_long[i++]) {
    int a = between(0, CELLS - 1), b = between(0, CELLS - 1);
    if (work->is_long[i] || (made > 0 && made < work->meeting.size) || a == b) {
#pragma omp task depend(in : cells[a], cells[b])
      run(work, i);
    } else {
#pragma omp task depend(in : cells[a]) depend(inout : cells[b])
      run(work, i);
    }
  }
}

static void tiny_tasks(struct work *work) {
  plan(work, between(1, MOST_ITEMS / 2), 1, 0);
  tree(work, 0, work->items, between(0, 1) ? 2 : MOST_ITEMS, 1);
}

static void tasks(void) {
  static void (*const shapes[])(struct work *) = {tree_with_waits, tree_without_waits, taskloop, graph, tiny_tasks};
  static struct work work;
  int creator = between(0, threads - 1), last_waits = between(0, 1);
#pragma omp parallel
  if (omp_get_thread_num() == creator) {
    for (int step = 0; step < 3 + last_waits; step++) {
#pragma omp taskgroup
      shapes[between(0, LENGTH(shapes) - 1)](&work);
      check(&work);
    }
    // The end of the region waits for these.
    if (!last_waits) shapes[between(0, LENGTH(shapes) - 1)](&work);
  }
  if (!last_waits) check(&work);
}

int main(int argc, char **argv) {
  threads = omp_get_max_threads();
  for (int seed = argc > 2 ? atoi(argv[1]) : 0; seed < (argc > 2 ? atoi(argv[2]) : 24); seed++) {
    snprintf(scene, sizeof scene, "seed %d, %d threads", seed, threads);
    state = seed * MAX_TEAM + threads;
    loops();
    tasks();
  }
}
