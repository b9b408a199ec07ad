// The mapping model. Each function checks one behaviour.
#include "check.h"

#define IS_MAPPED(address) omp_target_is_present(address, omp_get_default_device())

static void the_device_has_memory_of_its_own(void) {
  int sent = 1, fetched = 1, scratch = 1, on_host = 1;
#pragma omp target map(to : sent) map(from : fetched, on_host) map(alloc : scratch)
  fetched = sent + 1, sent = scratch = 9, on_host = omp_is_initial_device();
  CHECK(sent == 1 && fetched == 2 && scratch == 1 && !on_host && !IS_MAPPED(&sent));
}

static void only_the_first_and_last_reference_copy(void) {
  int x = 1, seen;
#pragma omp target enter data map(to : x)
  x = 2;
#pragma omp target enter data map(to : x)
#pragma omp target map(x) map(from : seen)
  seen = x, x = 3;
  CHECK(seen == 1 && x == 2);
#pragma omp target exit data map(from : x)
  CHECK(x == 2 && IS_MAPPED(&x));
#pragma omp target exit data map(from : x)
  CHECK(x == 3 && !IS_MAPPED(&x));
#pragma omp target exit data map(from : x)
}

static void always_copies_and_delete_unmaps_whatever_the_count(void) {
  int x = 1;
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : x)
  }
  x = 2;
#pragma omp target map(always, present, tofrom : x)
  x *= 10;
  CHECK(x == 20);
#pragma omp target data map(ompx_hold, alloc : x)
  {
#pragma omp target exit data map(delete : x)
    CHECK(IS_MAPPED(&x));
  }
  CHECK(!IS_MAPPED(&x));
}

static void a_construct_counts_a_mapping_once(void) {
  int a[4] = {0}, *alias = a;
#pragma omp target enter data map(to : a, alias[0 : 4])
#pragma omp target exit data map(release : alias[ : 0])
  CHECK(!IS_MAPPED(a));
}

static void a_region_gets_the_mapped_part_of_an_unnamed_array(void) {
  int a[8] = {0}, *start = a;
#pragma omp target data map(a[2 : 3])
  {
#pragma omp target
    a[2] = 1;
#pragma omp target
    start[4] = 2;
    CHECK(!IS_MAPPED(&a[1]) && IS_MAPPED(&a[2]) && !IS_MAPPED(&a[5]) && a[2] == 0);
  }
  CHECK(a[2] == 1 && a[4] == 2);
}

static void members_keep_their_alignment_and_directions(void) {
  struct { char before[3], in; _Alignas(256) double out; int after; } s = {{0}, 5, 0, 7};
  uintptr_t misalignment;
#pragma omp target map(to : s.in) map(from : s.out, misalignment)
  {
    void *volatile address = &s.out;
    s.out = s.in, s.in = 0, misalignment = (uintptr_t)address % 256;
  }
  CHECK(s.in == 5 && s.out == 5 && s.after == 7 && misalignment == 0);
}

typedef struct { int length, *data; } Vector;

static void no_copy_changes_an_attached_pointer(void) {
  int data[3] = {1, 2, 3}, other[3];
  Vector v = {3, data};
#pragma omp target enter data map(to : v)
#pragma omp target enter data map(to : v.data[1 : 2])
  v.length = 2;
#pragma omp target update to(v)
#pragma omp target
  v.data[2] *= v.length++;
  v.data = other;
#pragma omp target exit data map(from : v)
  CHECK(v.data == other && v.length == 3 && data[2] == 3);
#pragma omp target exit data map(from : data[1 : 2])
  CHECK_EQ(data[2], 6);
}

typedef struct { Vector rows[2]; } Pair;
#pragma omp declare mapper(Vector v) map(v, v.data[0 : v.length])

static void mappers_apply_to_arrays_members_and_updates(void) {
  enum { PAIRS = 300 };
  static int data[PAIRS][2][4];
  static Pair pairs[PAIRS];
  for (int i = 0; i < 2 * PAIRS; i++) pairs[i / 2].rows[i % 2] = (Vector){4, data[i / 2][i % 2]};
  Vector *rows = pairs[0].rows;
#pragma omp target data map(rows[0 : 2 * PAIRS])
  {
    data[7][1][3] = 5;
#pragma omp target update to(rows[15])
#pragma omp target
    for (int i = 0; i < 2 * PAIRS; i++) rows[i].data[3] += i;
    CHECK_EQ(data[9][0][3], 0);
  }
  CHECK(data[7][1][3] == 20 && data[9][0][3] == 18 && rows[18].data == data[9][0] && !IS_MAPPED(data[9][0]));
}

static void strided_updates_move_exactly_their_elements(void) {
  int line[12] = {0}, grid[5][8] = {0};
  volatile int three = 3;
#pragma omp target data map(alloc : line, grid)
  {
#pragma omp target
    for (int i = 0; i < 40; i++) line[i % 12] = grid[i / 8][i % 8] = 1;
#pragma omp target update from(line[1 : three : 4], grid[1 : 2][3 : 2 : 3])
  }
  for (int i = 0; i < 12; i++) CHECK_EQ(line[i], i % 4 == 1);
  for (int row = 0; row < 5; row++)
    for (int column = 0; column < 8; column++)
      CHECK_EQ(grid[row][column], (row == 1 || row == 2) && (column == 3 || column == 6));
}

static void device_addresses_can_be_taken_and_passed_back(void) {
  int a[4] = {0}, *p = a, x = 0, unmapped, *q = &unmapped, device = omp_get_default_device();
  int *const host_p = p, *const host_x = &x;
#pragma omp target data map(a[1 : 3], x)
#pragma omp target data use_device_ptr(p, q) use_device_addr(x)
  {
    CHECK(p + 1 == omp_get_mapped_ptr(host_p + 1, device) && p != host_p && q == &unmapped);
    CHECK(&x == omp_get_mapped_ptr(host_x, device));
#pragma omp target is_device_ptr(p) has_device_addr(x)
    p[3] = x = 4;
  }
  CHECK(a[3] == 4 && x == 4);
}

int declared = 1, linked[2] = {1, 2};
int read_declared(void) { return declared; }
#pragma omp declare target enter(declared) link(linked)
#pragma omp declare target enter(read_declared) indirect

static void each_device_has_its_own_declared_variables(void) {
  int (*function)(void) = read_declared, seen[2];
  declared = 50;
#pragma omp target device(0) map(linked)
  declared += linked[1]++;
#pragma omp target exit data map(delete : declared) device(0)
  for (int device = 0; device < 2; device++) {
#pragma omp target device(device) map(from : seen[device])
    seen[device] = function();
  }
  CHECK(seen[0] == 3 && seen[1] == 1 && declared == 50 && linked[1] == 3 && !IS_MAPPED(linked));
#pragma omp target update from(declared) device(0)
  CHECK_EQ(declared, 3);
}

static void private_copies_and_many_arguments_arrive(void) {
  int big[2000] = {[1999] = 1}, a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = 10, k = 11, l = 12;
  double m = 13, n = 14, o = 15, sum;
#pragma omp target firstprivate(big) map(from : sum)
  sum = big[1999]++ + a + b + c + d + e + f + g + h + i + j + k + l + m + n + o;
  CHECK(sum == 121 && big[1999] == 1);
}

static void threads_share_a_mapping_without_losing_updates(void) {
  int total = 0;
#pragma omp parallel num_threads(4)
  for (int i = 0; i < 2000; i++) {
#pragma omp target map(total)
#pragma omp atomic
    total++;
  }
  CHECK_EQ(total, 8000);
}

// Maps and unmaps cells at random, beside a plain model of the counts and the device's values.
static void random_constructs_match_a_model(void) {
  enum { CELLS = 5000 };
  static int cells[CELLS][2], counts[CELLS], on_device[CELLS];
  uint64_t state = 1;
  for (int step = 1; step < 100000; step++) {
    int at = draw(&state, CELLS), *cell = cells[at], expected = cell[1] = step;
    unsigned action = draw(&state, 5);
    if (action < 2) {
#pragma omp target enter data map(to : cell[0 : 2])
      if (counts[at]++ == 0) on_device[at] = step;
    } else if (action == 2) {
#pragma omp target exit data map(from : cell[1])
      if (counts[at] > 0 && --counts[at] == 0) expected = on_device[at];
    } else if (action == 3) {
#pragma omp target update from(cell[0 : 2])
      if (counts[at] > 0) expected = on_device[at];
    } else {
#pragma omp target exit data map(delete : cell[0 : 2])
      counts[at] = 0;
    }
    CHECK(cell[1] == expected && IS_MAPPED(cell) == (counts[at] > 0));
  }
}

int main(void) {
  the_device_has_memory_of_its_own();
  only_the_first_and_last_reference_copy();
  always_copies_and_delete_unmaps_whatever_the_count();
  a_construct_counts_a_mapping_once();
  a_region_gets_the_mapped_part_of_an_unnamed_array();
  members_keep_their_alignment_and_directions();
  no_copy_changes_an_attached_pointer();
  mappers_apply_to_arrays_members_and_updates();
  strided_updates_move_exactly_their_elements();
  device_addresses_can_be_taken_and_passed_back();
  each_device_has_its_own_declared_variables();
  private_copies_and_many_arguments_arrive();
  threads_share_a_mapping_without_losing_updates();
  random_constructs_match_a_model();
}
