// What an offload library costs: launches, mappings, look-ups among many mappings, copies, and their overlap.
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

static char *large_and_mapped(void) {
  char *block = large(1);
  if (!omp_target_is_present(block, 0)) {
#pragma omp target enter data map(to : block[0 : LARGE])
  }
  return block;
}

static void update_to_64mb(long n) {
  char *block = large_and_mapped();
  for (long i = 0; i < n; i++) {
#pragma omp target update to(block[0 : LARGE])
  }
}

static void update_from_64mb(long n) {
  char *block = large_and_mapped();
  for (long i = 0; i < n; i++) {
    block[LARGE - 1] = 0;
#pragma omp target update from(block[0 : LARGE])
    CHECK(block[LARGE - 1] == 1);
  }
}

static void sum_of(long length, long n) {
  char *block = large_and_mapped();
  for (long i = 0; i < n; i++) {
    long sum = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : sum) map(sum)
    for (long at = 0; at < length; at++) sum += block[at];
    CHECK(sum == length);
  }
}

static void sum_of_4096(long n) { sum_of(4096, n); }
static void sum_of_64mb(long n) { sum_of(LARGE, n); }

// Changes each word by `steps` dependent multiplications.
#define SCRAMBLE(words, length, steps)                                                    \
  for (long at = 0; at < length; at++) {                                                  \
    unsigned word = words[at];                                                            \
    for (int step = 0; step < steps; step++) word = (word ^ word >> 15) * 2654435761u;    \
    words[at] = word;                                                                     \
  }

// A GPU needs thousands to be busy for as long as a copy takes.
static int steps(void) { return getenv("STEPS") ? atoi(getenv("STEPS")) : 4; }

static void long_kernel(long n) {
  unsigned *words = (unsigned *)large_and_mapped();
  for (int i = 0, count = steps(); i < n; i++) {
#pragma omp target teams distribute parallel for simd
    SCRAMBLE(words, LARGE / 4, count)
  }
}

static void nowait_pipeline(long n) {
  enum { PARTS = 8, LENGTH = LARGE / 4 / PARTS };
  for (int i = 0, count = steps(); i < n; i++) {
    for (int part = 0; part < PARTS; part++) {
      unsigned *words = (unsigned *)large(0) + part * LENGTH;
      words[0] = 1;
#pragma omp target teams distribute parallel for simd map(words[0 : LENGTH]) nowait
      SCRAMBLE(words, LENGTH, count)
    }
#pragma omp taskwait
    for (int part = 0; part < PARTS; part++) CHECK(((unsigned *)large(0))[part * LENGTH] != 1);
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
                   CASE(among_100000), CASE(plain_memcpy_64mb), CASE(update_to_64mb), CASE(update_from_64mb),
                   CASE(map_and_unmap_64mb), CASE(sum_of_4096), CASE(sum_of_64mb), CASE(long_kernel), CASE(nowait_pipeline),
                   {0}});
}
