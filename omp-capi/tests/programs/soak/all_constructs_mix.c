// threads: 12
// env: OMP_MAX_ACTIVE_LEVELS=2 OMP_MAX_TASK_PRIORITY=1
// env: OMP_MAX_ACTIVE_LEVELS=2 OMP_CANCELLATION=true
// Several of the program's threads each run regions of random size and content, and keep being replaced.
// Given a number of seconds, it runs for that long, and also checks for hangs and for growth of memory.
#include <time.h>

#include "constructs.h"

enum { DRIVERS = 3, REGIONS_A_SHIFT = 25, QUARTERS = 4 };
// The watchdog counts its own naps, so time for which the whole process was stopped does not count.
enum { NAP_MICROS = 100000, NAPS_IN_A_HANG = 1800 };

typedef struct {
  uint64_t seed;
  int regions;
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

static void *drive(void *driver) {
  do pthread_join(start_thread(shift, driver), NULL);
  while (!peek(&stop));
  return NULL;
}

static void child(void) { check_region(3); }

static void watch(Driver *drivers, int seconds) {
  int seen[DRIVERS] = {0}, idle[DRIVERS] = {0};
  long heap[QUARTERS] = {0}, resident[QUARTERS] = {0}, naps[QUARTERS] = {0};
  for (time_t start = time(NULL), now; (now = time(NULL) - start) < seconds; usleep(NAP_MICROS)) {
    int quarter = now * QUARTERS / seconds;
    heap[quarter] += heap_kilobytes(), resident[quarter] += status_field("VmRSS:");
    if (naps[quarter]++ % 10 == 0) CHECK_EQ(in_child(child), 0);
    for (int i = 0; i < DRIVERS; i++) {
      int regions = peek(&drivers[i].regions);
      idle[i] = regions == seen[i] ? idle[i] + 1 : 0, seen[i] = regions;
      if (idle[i] == NAPS_IN_A_HANG) FAIL("driver %d hangs in its region %d", i, regions);
    }
  }
  for (int i = 0; i < QUARTERS; i++) {
    heap[i] /= naps[i], resident[i] /= naps[i];
    printf("quarter %d: heap %ld kB, resident %ld kB\n", i + 1, heap[i], resident[i]);
  }
  printf("%d regions\n", seen[0] + seen[1] + seen[2]), fflush(stdout);
  // The first quarter fills the pools.
  CHECK_AT_MOST(heap[QUARTERS - 1], heap[1] * 5 / 4);
  CHECK_AT_MOST(resident[QUARTERS - 1], resident[1] * 5 / 4);
}

int main(int argc, char **argv) {
  Driver drivers[DRIVERS];
  pthread_t threads[DRIVERS];
  stop = argc < 2;
  for (int i = 0; i < DRIVERS; i++) drivers[i] = (Driver){i + 1, 0}, threads[i] = start_thread(drive, &drivers[i]);
  if (argc > 1) watch(drivers, atoi(argv[1]));
  bump(&stop);
  for (int i = 0; i < DRIVERS; i++) pthread_join(threads[i], NULL);
}
