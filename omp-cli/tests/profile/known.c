// Programs whose profiles are known. They sleep where real ones compute, so a busy machine only makes things longer.
// The argument picks one. A comment in brackets names its line for the tests.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void nap(int milliseconds) { usleep(1000 * milliseconds); }

static void await(atomic_int *count, int wanted) {
  while (*count < wanted) nap(1);
}

// Three threads have next to nothing to do, and one has 400 ms.
static void imbalance(void) {
  atomic_int done = 0;
#pragma omp parallel for num_threads(4) schedule(static) // [uneven]
  for (int i = 0; i < 40; i++) {
    if (i == 9) await(&done, 39), nap(400);
    done++;
  }
}

// 300 ms alone, then 100 ms together. Prints the nanoseconds that the region took.
static void serial(void) {
  nap(300);
  omp_get_max_threads();
  double start = omp_get_wtime();
#pragma omp parallel num_threads(2) // [after serial]
  nap(100);
  printf("%.0f", 1e9 * (omp_get_wtime() - start));
}

// Four threads hold a critical section for 100 ms each, so they wait 600 ms in all. Nobody waits for the lock.
static void contention(void) {
  atomic_int arrived = 0;
#pragma omp parallel num_threads(4)
  {
    omp_nest_lock_t own;
    omp_init_nest_lock(&own);
    omp_set_nest_lock(&own); // [free]
    omp_set_nest_lock(&own);
    omp_unset_nest_lock(&own);
    omp_unset_nest_lock(&own);
    arrived++;
#pragma omp critical // [contended]
    await(&arrived, 4), nap(100);
  }
}

// A long `single`, then a loop that is too short for the team.
static void narrow(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp single
    nap(400);
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 2; i++) nap(400);
  }
}

static void tasks(void) {
#pragma omp parallel num_threads(3)
#pragma omp single
  for (int i = 0; i < 12; i++) {
#pragma omp task // [task]
    nap(i == 5 ? 100 : 10);
  }
}

static void region(void) {
#pragma omp parallel num_threads(2) // [shared]
  nap(10);
}

// One region in the parent, two in a child that ends by `_exit`, and one in a program that a child becomes.
static void family(const char *program) {
  region();
  if (!fork()) region(), region(), _exit(0);
  if (!fork()) execl(program, program, "region", NULL);
  while (wait(NULL) > 0) {}
}

// One region of 300 ms, and then one in the program that it becomes.
static void become(const char *program) {
#pragma omp parallel num_threads(2)
  nap(300);
  execl(program, program, "region", NULL);
}

// gcc starts the team and its work in one call, which has no line.
static void combined(void) {
#pragma omp parallel for schedule(dynamic) num_threads(2) // [combined loop]
  for (int i = 0; i < 4; i++) nap(10);
#pragma omp parallel sections num_threads(2) // [combined sections]
  {
    nap(10);
#pragma omp section
    nap(10);
  }
}

// One thread crashes in a critical section that the other waits for.
static void die_in_critical(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
#pragma omp critical
    nap(400), raise(9);
  }
}

// Two teams run one region, and one of them twice.
static void nested(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  {
    int turns = 1 + omp_get_thread_num();
    while (turns--) {
#pragma omp parallel num_threads(2) // [inner]
      nap(310);
    }
  }
}

static void *region_in_thread(void *unused) { return region(), unused; }

// gcc's header and library lack the routine.
static int control(int command, char *argument) {
  return ((int (*)(int, int, void *))dlsym(RTLD_DEFAULT, "omp_control_tool"))(command, 0, argument);
}

// One region before a pause of 600 ms, several constructs within it, and two regions after it.
static void paused(void) {
  region();
  int pausing = control(2, NULL);
  nap(600), region(), tasks();
  printf("%d %d", pausing, control(1, NULL));
  region(), region();
}

// Records one region in the folder `first`, and two in `second`.
static void blocks(void) {
  region();
  int first = control(64, "first"), again = control(64, "second");
  region();
  control(4, NULL), tasks();
  printf("%d %d %d", first, again, control(64, "second"));
  region(), region();
  control(4, NULL), region();
}

static void wide(void) {
#pragma omp parallel num_threads(128)
  nap(20 + omp_get_thread_num());
}

static void deep(int levels) {
#pragma omp parallel num_threads(1)
  levels ? deep(levels - 1) : nap(50);
}

// Threads come and go.
static void churn(void) {
  for (int i = 0; i < 20; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, region_in_thread, NULL);
    pthread_join(thread, NULL);
  }
}

// Spends 200 ms in a region, and never leaves it. With no signal of its own, it says that it is ready for one.
static void die(int signal) {
#pragma omp parallel num_threads(2) // [last]
  {
#pragma omp barrier
    nap(200);
    if (omp_get_thread_num() == 0) signal ? raise(signal) : write(1, "!", 1);
    pause();
  }
}

// Three events a turn on each of two threads. Prints the kilobytes that the records then take.
static void flood(long turns) {
#pragma omp parallel num_threads(2)
  {
    omp_lock_t own;
    omp_init_lock(&own);
    for (long i = 0; i < turns; i++) {
      omp_set_lock(&own); // [flood]
      omp_unset_lock(&own);
    }
  }
  system("du -sk \"$OMP_PROFILE_RECORDS\" | cut -f1");
}

#line 7 "<img src=x onerror=alert(1)>\033[2J&amp;\"`.c"
static void odd_name(void) {
#pragma omp parallel num_threads(2)
  nap(50);
}

int main(int argc, char **argv) {
  int number = argc > 2 ? atoi(argv[2]) : 0;
#define CASE(name, ...) if (!strcmp(argv[1], #name)) return name(__VA_ARGS__), 0
  CASE(imbalance);
  CASE(serial);
  CASE(contention);
  CASE(narrow);
  CASE(become, argv[0]);
  CASE(combined);
  CASE(die_in_critical);
  CASE(nested);
  CASE(tasks);
  CASE(region);
  CASE(family, argv[0]);
  CASE(paused);
  CASE(blocks);
  CASE(wide);
  CASE(deep, number);
  CASE(churn);
  CASE(die, number);
  CASE(flood, number);
  CASE(odd_name);
  return 1;
}
