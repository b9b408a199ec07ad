// What an offload library costs: launches, mappings, look-ups among many mappings, and copies.
#include "harness.h"

enum { LARGE = 64 << 20 };

static void empty_region(long n) {
  for (long i = 0; i < n; i++) {
#pragma omp target
    KEEP(0);
  }
}

static void map_and_unmap(long n) {
  double a[8] = {0};
  for (long i = 0; i < n; i++) {
#pragma omp target enter data map(to : a)
    a[0] = 1;
#pragma omp target exit data map(from : a)
    CHECK(a[0] == 0);
  }
}

static void region_with_three_maps(long n) {
  double a[8] = {1}, b[8] = {2}, c[8];
  for (long i = 0; i < n; i++) {
#pragma omp target map(to : a, b) map(from : c)
    c[0] = a[0] + b[0];
    CHECK(c[0] == 3);
  }
}

// A region that finds one of `live` mappings, chosen at random.
static void region_among(int live, long n) {
  static long(*cells)[2];
  if (!cells) {
    cells = calloc(live, sizeof *cells);
    for (int at = 0; at < live; at++) {
      long *cell = cells[at];
#pragma omp target enter data map(to : cell[0 : 1])
    }
  }
  static unsigned long state;
  for (long i = 0; i < n; i++) {
    state = state * 6364136223846793005ul + 1;
    long *cell = cells[(state >> 33) % live];
#pragma omp target map(cell[0 : 1])
    cell[0]++;
    CHECK(cell[0] == 0);
  }
}

static void among_100(long n) { region_among(100, n); }
static void among_100000(long n) { region_among(100000, n); }

static char *large(int which) {
  static char *blocks[2];
  if (!blocks[which]) memset(blocks[which] = malloc(LARGE), 1, LARGE);
  return blocks[which];
}

static void plain_memcpy_64mb(long n) {
  for (long i = 0; i < n; i++) KEEP(memcpy(large(1), large(0), LARGE));
}

static void update_64mb(long n) {
  char *block = large(0);
  if (!omp_target_is_present(block, 0)) {
#pragma omp target enter data map(to : block[0 : LARGE])
  }
  for (long i = 0; i < n; i++) {
#pragma omp target update to(block[0 : LARGE])
  }
}

static void map_and_unmap_64mb(long n) {
  char *block = large(0), last;
  for (long i = 0; i < n; i++) {
#pragma omp target map(to : block[0 : LARGE]) map(from : last)
    last = block[LARGE - 1];
    CHECK(last == 1);
  }
}

#define CASE(name) {#name, name}

int main(int argc, char **argv) {
  return run_cases(argc, argv, (Case[]){CASE(empty_region), CASE(map_and_unmap), CASE(region_with_three_maps), CASE(among_100),
                   CASE(among_100000), CASE(plain_memcpy_64mb), CASE(update_64mb), CASE(map_and_unmap_64mb), {0}});
}
