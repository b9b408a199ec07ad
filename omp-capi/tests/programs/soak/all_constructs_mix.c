// threads: 12
// env: OMP_MAX_ACTIVE_LEVELS=2 OMP_MAX_TASK_PRIORITY=1
// env: OMP_MAX_ACTIVE_LEVELS=2 OMP_CANCELLATION=true
// Several of the program's threads each run regions of random size and content, and keep being replaced.
// Given a number of seconds, it runs for that long, and also checks for hangs and for growth of memory.
#include <time.h>

#include "constructs.h"

enum { DRIVERS = 3, REGIONS_A_SHIFT = 25, LEGS = 8, WARM_UP_LEGS = 3 };
// The watchdog counts its own naps, so time for which the whole process was stopped does not count.
enum { NAP_MICROS = 100000, NAPS_IN_A_HANG = 1800 };
// What memory may grow by after the warm-up: for each region, and in all. The smallest block from malloc has 32 bytes.
// Resident memory shows leaked stacks and mappings, and varies by a megabyte with what malloc cannot give back.
enum { HEAP_BYTES_A_REGION = 2, HEAP_SLACK_KB = 768, RESIDENT_BYTES_A_REGION = 8, RESIDENT_SLACK_KB = 4096 };

typedef struct {
  long regions, heap, resident;
} Reading;

typedef struct {
  uint64_t seed;
  int regions, has_stopped;
} Driver;

static int stop;

static void region(uint64_t seed) {
  Shared shared = {0};
  int threads = 1 + draw(&seed, omp_get_max_threads()), members = 0;
  Wide wide = 0;
  omp_init_lock(&shared.lock), omp_init_nest_lock(&shared.nest);
#pragma omp parallel num_threads(threads) firstprivate(seed) reduction(+ : members)
  {
    for (int left = draw(&seed, 6); left > 0; left--) {
      dawdle(&seed);
      int construct = draw(&seed, LENGTH(CONSTRUCTS));
      CONSTRUCTS[construct](&shared, seed);
    }
    members++;
#pragma omp atomic
    wide += 1;
  }
  CHECK_EQ(members, threads);
  CHECK_EQ(wide, threads);
  omp_destroy_lock(&shared.lock), omp_destroy_nest_lock(&shared.nest);
}

static void league(int size) {
  int teams = 0;
#pragma omp teams num_teams(size) reduction(+ : teams)
  teams++;
  CHECK_EQ(teams, size);
}

static void *shift(void *argument) {
  Driver *driver = argument;
  for (int i = 0; i < REGIONS_A_SHIFT; i++) {
    int rarity = draw(&driver->seed, 200);
    if (rarity == 0) CHECK_EQ(omp_pause_resource_all(omp_pause_hard), 0);
    if (rarity < 8) league(1 + rarity);
    region(driver->seed >> 8);
    bump(&driver->regions);
  }
  return NULL;
}

// A member keeps its queue at the longest that it has been. Chance would take far longer to bring each one there.
static void *fill_queues(void *unused) {
#pragma omp parallel
  for (int num = 0; num < omp_get_num_threads(); num++) {
    if (omp_get_thread_num() == num) sum_in_taskloop(MOST_TASKS, 1);
#pragma omp barrier
  }
  return NULL;
}

static void *drive(void *driver) {
  pthread_join(start_thread(fill_queues, NULL), NULL);
  do pthread_join(start_thread(shift, driver), NULL);
  while (!peek(&stop));
  bump(&((Driver *)driver)->has_stopped);
  return NULL;
}

static void child(void) { check_region(3); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// Tells the drivers to stop after `seconds`, and returns once they have. Meanwhile it forks, and looks for hangs.
static void watch(Driver *drivers, double seconds) {
  int seen[DRIVERS] = {0}, idle[DRIVERS] = {0}, running = DRIVERS;
  double end = now() + seconds;
  for (int naps = 0; running > 0; naps++) {
    usleep(NAP_MICROS);
    if (now() >= end) bump(&stop);
    if (naps % 10 == 0) CHECK_EQ(in_child(child), 0);
    running = 0;
    for (int i = 0; i < DRIVERS; i++) {
      if (peek(&drivers[i].has_stopped)) continue;
      int regions = peek(&drivers[i].regions);
      running++, idle[i] = regions == seen[i] ? idle[i] + 1 : 0, seen[i] = regions;
      if (idle[i] == NAPS_IN_A_HANG) FAIL("driver %d hangs in its region %d", i, regions);
    }
  }
}

// With no seconds, each driver does one shift.
static void run_leg(Driver *drivers, double seconds) {
  pthread_t threads[DRIVERS];
  stop = seconds == 0;
  for (int i = 0; i < DRIVERS; i++) drivers[i].has_stopped = 0, threads[i] = start_thread(drive, &drivers[i]);
  if (seconds > 0) watch(drivers, seconds);
  for (int i = 0; i < DRIVERS; i++) pthread_join(threads[i], NULL);
}

// With no other thread left, nothing is in flight or in a thread's cache, so only what the runtime keeps is counted.
static Reading read_at_rest(Driver *drivers) {
  CHECK_EQ(omp_pause_resource_all(omp_pause_hard), 0);
  malloc_trim(0);
  Reading reading = {0, heap_kilobytes(), status_field("VmRSS:")};
  for (int i = 0; i < DRIVERS; i++) reading.regions += drivers[i].regions;
  return reading;
}

static void soak(Driver *drivers, double seconds) {
  Reading warm, last;
  for (int leg = 1; leg <= LEGS; leg++) {
    run_leg(drivers, seconds / LEGS);
    last = read_at_rest(drivers);
    printf("leg %d: %ld regions, heap %ld kB, resident %ld kB\n", leg, last.regions, last.heap, last.resident);
    fflush(stdout);
    if (leg == WARM_UP_LEGS) warm = last;
  }
  long regions = last.regions - warm.regions;
  CHECK_AT_MOST(last.heap - warm.heap, HEAP_SLACK_KB + regions * HEAP_BYTES_A_REGION / 1024);
  CHECK_AT_MOST(last.resident - warm.resident, RESIDENT_SLACK_KB + regions * RESIDENT_BYTES_A_REGION / 1024);
}

int main(int argc, char **argv) {
  Driver drivers[DRIVERS];
  for (int i = 0; i < DRIVERS; i++) drivers[i] = (Driver){.seed = i + 1};
  if (argc > 1) soak(drivers, atoi(argv[1]));
  else run_leg(drivers, 0);
}
