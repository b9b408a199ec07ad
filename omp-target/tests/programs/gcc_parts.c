// Arrays and structures that gcc's code has mapped in part.
#include "check.h"

static struct { int first, between[4], last; } s = {1, {2, 2, 2, 2}, 3};
static int array[8];

static void map_omitted_member(void) {
#pragma omp target map(s.between)
  s.between[0]++;
}

static void map_omitted_member_through_a_pointer(void) {
  int *between = s.between;
#pragma omp target enter data map(to : between[0 : 4])
}

static void update_whole_structure(void) {
#pragma omp target update from(s)
}

static void update_whole_array(void) {
#pragma omp target update from(array)
}

int main(void) {
#pragma omp target enter data map(to : s.first, s.last, array[2 : 2])
  check_child(map_omitted_member, 1, "none of the members that were mapped");
  check_child(map_omitted_member_through_a_pointer, 1, "none of the members that were mapped");
  check_child(update_whole_structure, 1, "only a part of it is mapped");
  check_child(update_whole_array, 1, "only a part of it is mapped");

#pragma omp target
  s.first += s.last;
#pragma omp target update from(s.between)
#pragma omp target exit data map(from : s.between)
  CHECK_ALL(s.between, 4, 2);
#pragma omp target exit data map(from : s.first, s.last)
  CHECK(s.first == 4 && !omp_target_is_present(&s.last, 0));
}
