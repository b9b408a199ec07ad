// Passes the map kinds that gcc and gfortran use for members from version 14, whichever version builds it.
#include "check.h"

enum { ALLOC = 0, TO = 1, TO_PSET = 5, STRUCT = 28, ATTACH = 80 };

void GOMP_target_enter_exit_data(int device, size_t count, void **addresses, size_t *sizes, unsigned short *kinds,
                                 unsigned flags, void **depend);

// `target enter data map(to: field%cells)`, where `field` was mapped before `cells` was allocated.
static void a_component_brings_its_bounds(void) {
  int cells[3] = {1, 2, 3}, last = 0;
  struct { int scale; struct { int *data; size_t length; } cells; } field = {2};
#pragma omp target enter data map(to : field)
  field.cells.data = cells, field.cells.length = 3, field.scale = 0;
  void *addresses[] = {&field, &field.cells, cells, &field.cells.data};
  size_t sizes[] = {1, sizeof field.cells, sizeof cells, 0};
  GOMP_target_enter_exit_data(-1, 4, addresses, sizes, (unsigned short[]){STRUCT, TO_PSET, TO, ATTACH}, 0, 0);
  cells[2] = 0;
#pragma omp target map(last)
  if (field.cells.length) last = field.scale * field.cells.data[field.cells.length - 1];
  CHECK_EQ(last, 6);
#pragma omp target exit data map(delete : field, cells)
}

// `target enter data map(to: pair.left[0:1], pair.right[0:1])`, where `pair` is not mapped.
static void base_pointers_take_no_room(void) {
  int left = 1, right = 2;
  struct { int *left, *right; } pair = {&left, &right};
  void *addresses[] = {&pair, &pair.left, &pair.right, &left, &right, &pair.left, &pair.right};
  size_t sizes[] = {2, 0, 0, sizeof left, sizeof right, 0, 0};
  unsigned short kinds[] = {STRUCT, ALLOC, ALLOC, TO, TO, ATTACH, ATTACH};
  GOMP_target_enter_exit_data(-1, 7, addresses, sizes, kinds, 0, 0);
  CHECK(omp_target_is_present(&right, 0) && !omp_target_is_present(&pair, 0));
}

int main(void) {
  a_component_brings_its_bounds();
  base_pointers_take_no_room();
}
