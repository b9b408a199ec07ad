// compilers: gcc
// Makes the call that gfortran 13 and later make for `firstprivate` of an allocatable array.
#include "check.h"

enum { FIRSTPRIVATE = 12, ATTACH = 80, ALIGNED_TO_8 = 3 << 8 };
typedef struct { long *elements, length; } Descriptor;

void GOMP_target_ext(int device, void (*body)(void *), size_t count, void **addresses, size_t *sizes,
                     unsigned short *kinds, unsigned flags, void **depend, void **arguments);

static int has_run;

static void body(void *addresses) {
  Descriptor *array = *(Descriptor **)addresses;
  CHECK_EQ(array->elements[array->length - 1], 3);
  array->elements[0] = array->length = has_run = -1;
}

int main(void) {
  long elements[] = {1, 2, 3};
  Descriptor array = {elements, 3};
  void *addresses[] = {&array, elements, &addresses[0]};
  size_t sizes[] = {sizeof array, sizeof elements, 0};
  unsigned short kinds[] = {FIRSTPRIVATE | ALIGNED_TO_8, FIRSTPRIVATE | ALIGNED_TO_8, ATTACH | ALIGNED_TO_8};
  GOMP_target_ext(-1, body, 3, addresses, sizes, kinds, 0, 0, 0);
  CHECK(has_run && array.elements == elements && array.length == 3 && elements[0] == 1);
}
