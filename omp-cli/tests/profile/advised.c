// Programs with one fault each. The first argument picks one, and with a second it follows the advice that it gets.
// Most sleep where real ones compute, so a busy machine only makes things longer.
#include <omp.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static int fixed;

static void nap(int milliseconds) { usleep(1000 * milliseconds); }

// The first ten of forty iterations have all the work.
#define FRONT_HEAVY for (int i = 0; i < 40; i++) nap(i < 10 ? 60 : 0)

static void with_schedule(omp_sched_t kind, int chunk) {
  omp_set_schedule(fixed ? omp_sched_dynamic : kind, fixed ? 1 : chunk);
#pragma omp parallel for schedule(runtime) num_threads(4)
  FRONT_HEAVY;
}

static void static_loop(void) {
  if (fixed) return with_schedule(omp_sched_dynamic, 1);
#pragma omp parallel for schedule(static) num_threads(4)
  FRONT_HEAVY;
}

static void large_chunks(void) { with_schedule(omp_sched_dynamic, 10); }

static void guided(void) { with_schedule(omp_sched_guided, 1); }

static void long_iteration(void) {
#pragma omp parallel for schedule(dynamic, 1) num_threads(4)
  for (int i = 0; i < 40; i++) nap(fixed ? 15 : i == 39 ? 600 : 0);
}

static void few_iterations(void) {
  if (fixed) {
#pragma omp parallel for schedule(dynamic) collapse(2) num_threads(4)
    for (int i = 0; i < 2; i++)
      for (int j = 0; j < 20; j++) nap(25);
  } else {
#pragma omp parallel for schedule(dynamic) num_threads(4)
    for (int i = 0; i < 2; i++) nap(500);
  }
}

static void single(void) {
#pragma omp parallel num_threads(4)
  {
    if (fixed) {
#pragma omp single nowait
      nap(400);
    } else {
#pragma omp single
      nap(400);
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 120; i++) nap(10);
  }
}

static void sections(void) {
#pragma omp parallel sections num_threads(2)
  {
    nap(fixed ? 300 : 590);
#pragma omp section
    nap(fixed ? 300 : 10);
  }
}

static void critical(void) {
#pragma omp parallel num_threads(4)
  {
    if (fixed) nap(200);
#pragma omp critical
    if (!fixed) nap(200);
  }
}

static void few_tasks(void) {
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int i = 0; i < (fixed ? 120 : 1); i++) {
#pragma omp task
    nap(fixed ? 5 : 600);
  }
}

static void lock(void) {
  omp_lock_t locks[4];
  for (int i = 0; i < 4; i++) omp_init_lock(&locks[i]);
#pragma omp parallel num_threads(4)
  {
    omp_lock_t *own = &locks[fixed ? omp_get_thread_num() : 0];
    omp_set_lock(own);
    nap(150);
    omp_unset_lock(own);
  }
}

static void ordered(void) {
#pragma omp parallel for ordered schedule(static, 1) num_threads(4)
  for (int i = 0; i < 4; i++) {
    if (fixed) nap(150);
#pragma omp ordered
    if (!fixed) nap(150);
  }
}

// Each time, another thread's share has all the work.
static void taking_turns(void) {
  omp_set_schedule(fixed ? omp_sched_dynamic : omp_sched_static, 0);
#pragma omp parallel num_threads(4)
  for (int turn = 0; turn < 4; turn++) {
#pragma omp for schedule(runtime)
    for (int i = 0; i < 32; i++) nap(i / 8 == turn ? 20 : 0);
  }
}

// The other thread takes the first task, and this one then has none.
static void long_task(void) {
  static _Atomic int has_begun;
#pragma omp parallel num_threads(2)
#pragma omp masked
  {
    for (int i = 0; i < (fixed ? 50 : 1); i++) {
#pragma omp task
      has_begun = 1, nap(fixed ? 10 : 500);
    }
    while (!has_begun) nap(1);
#pragma omp taskwait
  }
}

static void chain(void) {
  char links[40];
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int i = 0; i < 40; i++) {
#pragma omp task depend(inout : links[fixed ? i : 0])
    nap(20);
  }
}

static void masked(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp masked
    nap(400);
    if (!fixed) {
#pragma omp barrier
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 120; i++) nap(10);
  }
}

static void alone(void) {
#pragma omp parallel num_threads(4)
#pragma omp masked
  nap(600);
}

static void doacross(void) {
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(4)
  for (int i = 0; i < 20; i++) {
#pragma omp ordered depend(sink : i - 1)
    nap(20);
#pragma omp ordered depend(source)
  }
}

static void serial(void) {
  if (!fixed) nap(400);
#pragma omp parallel num_threads(4)
  nap(fixed ? 600 : 500);
}

// Each task makes two more, down to the fifth level: 31 in all.
static void subtree(int depth) {
  nap(30);
  for (int i = 0; i < 2 && depth < 5; i++) {
#pragma omp task
    subtree(depth + 1);
  }
#pragma omp taskwait
}

static void tree(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  subtree(1);
}

static void taskloop(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskloop
  for (int i = 0; i < 40; i++) nap(20);
}

static void empty_regions(void) {
  for (int i = 0; i < (fixed ? 1 : 20000); i++) {
#pragma omp parallel num_threads(2)
    if (fixed) nap(200);
  }
}

static void tiny_tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp taskloop grainsize(fixed ? 50000 : 1)
  for (int i = 0; i < 200000; i++)
    for (volatile int j = 0; j < 50; j++) {}
}

static void *even_work(void *all_in_regions) {
  for (int i = 0; i < 300; i++) {
#pragma omp parallel
    {
      if (i == 0 && omp_get_thread_num() == 0) pthread_barrier_wait(all_in_regions);
      for (volatile int j = 0; j < 200000; j++) {}
    }
  }
  return NULL;
}

// Three threads each open teams of the default size.
static void crowded(void) {
  pthread_t threads[3];
  pthread_barrier_t all_in_regions;
  pthread_barrier_init(&all_in_regions, NULL, 3);
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, even_work, &all_in_regions);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

// Two chains of tasks, so at most two run at a time.
static void chains(void) {
  char first, second;
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : first)
    nap(50);
#pragma omp task depend(inout : second)
    nap(50);
  }
}

int main(int argc, char **argv) {
  fixed = argc > 2;
#define CASE(name) if (!strcmp(argv[1], #name)) return name(), 0
  CASE(static_loop);
  CASE(large_chunks);
  CASE(guided);
  CASE(long_iteration);
  CASE(few_iterations);
  CASE(single);
  CASE(sections);
  CASE(critical);
  CASE(few_tasks);
  CASE(empty_regions);
  CASE(tiny_tasks);
  CASE(crowded);
  CASE(chains);
  CASE(lock);
  CASE(ordered);
  CASE(taking_turns);
  CASE(long_task);
  CASE(chain);
  CASE(masked);
  CASE(alone);
  CASE(doacross);
  CASE(serial);
  CASE(tree);
  CASE(taskloop);
  return 1;
}
