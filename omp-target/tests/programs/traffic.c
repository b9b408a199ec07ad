// Constructs that are under way together, with copies both short and long. It suits both compilers and any device.
#include "check.h"

enum { SHORT = 16, LONG = 300000, THREADS = 4, PARTS = 12 };

static int *numbered(int length) {
  int *cells = malloc(length * sizeof *cells);
  for (int i = 0; i < length; i++) cells[i] = i;
  return cells;
}

static void copies_of_any_length_arrive_whole(void) {
  for (int length = 1; length < 3000000; length = length * 3 + 1) {
    unsigned char *bytes = malloc(length + 2), *odd = bytes + 1;
    for (int i = 0; i < length + 2; i++) bytes[i] = i % 251;
#pragma omp target teams distribute parallel for map(odd[0 : length])
    for (int i = 0; i < length; i++) odd[i]++;
    for (int i = 0; i < length + 2; i++) CHECK_EQ(bytes[i], i % 251 + (i > 0 && i <= length));
    free(bytes);
  }
}

// Whoever comes first maps the array, and whoever leaves last copies it back.
static void threads_share_a_mapping(int length) {
  int *cells = numbered(length);
#pragma omp parallel num_threads(THREADS)
  for (int round = 0, own = length - 1 - omp_get_thread_num(); round < 60; round++) {
#pragma omp target map(cells[0 : length])
    cells[own]++;
  }
  for (int i = 0; i < length; i++) CHECK_EQ(cells[i], i + (i >= length - THREADS ? 60 : 0));
  free(cells);
}

static void another_thread_finds_what_one_has_mapped(int length) {
  int *cells = numbered(length), seen;
#pragma omp parallel num_threads(2)
  for (int round = 0; round < 100; round++) {
    if (omp_get_thread_num() == round % 2) {
      cells[length - 1] = round;
#pragma omp target enter data map(to : cells[0 : length])
      cells[length - 1] = -1;
    }
#pragma omp barrier
    if (omp_get_thread_num() != round % 2) {
#pragma omp target map(from : seen)
      seen = cells[length - 1];
      CHECK_EQ(seen, round);
#pragma omp target exit data map(delete : cells[0 : length])
    }
#pragma omp barrier
  }
  free(cells);
}

static void a_pointer_in_a_long_structure_is_attached(void) {
  static struct { int cells[LONG], *next; } s;
  int next[2] = {0, 4};
  s.next = next, s.cells[LONG - 1] = 3;
#pragma omp target map(s, s.next[0 : 2])
  s.next[1] *= s.cells[LONG - 1]++;
  CHECK(next[1] == 12 && s.cells[LONG - 1] == 4 && s.next == next);
}

static void chains_of_nowait_constructs_keep_their_order(int length) {
  int *parts[PARTS], factors[PARTS];
  for (int i = 0; i < PARTS; i++) {
    int *cells = parts[i] = numbered(length);
    static struct { int factor, unused[9]; } private = {3};
    factors[i] = private.factor;
#pragma omp target enter data map(to : cells[0 : length]) nowait depend(out : cells[0])
#pragma omp target nowait depend(inout : cells[0]) firstprivate(private)
    cells[length - 1] *= private.factor;
#ifndef __clang__  // It copies a structure only when the region starts.
    private.factor++;
#endif
#pragma omp target nowait depend(inout : cells[0])
    cells[length - 1] += 1;
#pragma omp target exit data map(from : cells[0 : length]) nowait depend(inout : cells[0])
#pragma omp task depend(in : cells[0])
    cells[1] = cells[length - 1];
  }
#pragma omp taskwait
  for (int i = 0; i < PARTS; i++) CHECK_EQ(parts[i][1], (length - 1) * factors[i] + 1);
}

static void many_small_items_outgrow_their_staging(void) {
  enum { ITEM = 15000 };
  static int a[ITEM], b[ITEM], c[ITEM], d[ITEM], e[ITEM], f[ITEM];
  for (int round = 1; round <= 3; round++) {
#pragma omp target
    a[ITEM - 1] += 1, b[ITEM - 1] += 2, c[0] += 3, d[0] += 4, e[ITEM - 1] += 5, f[ITEM - 1] += 6;
    CHECK_EQ(a[ITEM - 1] + b[ITEM - 1] + c[0] + d[0] + e[ITEM - 1] + f[ITEM - 1], 21 * round);
  }
}

int main(void) {
  CHECK(omp_get_num_devices() > 0);
  copies_of_any_length_arrive_whole();
  a_pointer_in_a_long_structure_is_attached();
  many_small_items_outgrow_their_staging();
  for (int length = SHORT; length <= LONG; length += LONG - SHORT) {
    threads_share_a_mapping(length);
    another_thread_finds_what_one_has_mapped(length);
    chains_of_nowait_constructs_keep_their_order(length);
#pragma omp parallel num_threads(3)
#pragma omp single
    chains_of_nowait_constructs_keep_their_order(length);
  }
}
