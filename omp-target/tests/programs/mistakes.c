// Makes the mistake that its argument names. A comment marks each line that the message must give.
#include "check.h"

#define IS(name) (!strcmp(words[1], name))

int main(int count, char **words) {
  int samples[8] = {0}, *nowhere = 0, minus = -count;  // declaration
  if (IS("absent")) {
#pragma omp target map(present, to : samples)  // absent
    samples[0] = 1;
  } else if (IS("absent-update")) {
#pragma omp target update from(present : samples)  // absent-update
  } else if (IS("absent-exit")) {
#pragma omp target exit data map(present, from : samples)  // absent-exit
  } else if (IS("extends")) {
#pragma omp target enter data map(to : samples[2 : 2])
#pragma omp target enter data map(to : samples[0 : 8])  // extends
  } else if (IS("device")) {
#pragma omp target device(9)  // device
    samples[0] = 1;
  } else if (IS("null")) {
#pragma omp target enter data map(to : nowhere[0 : 4])  // null
  } else if (IS("negative")) {
#pragma omp target enter data map(to : samples[0 : minus])  // negative
  } else if (IS("dropped")) {
#pragma omp target map(to : samples)  // dropped
    samples[3] = -1;
  } else if (IS("forgotten")) {
#pragma omp target enter data map(to : samples)  // forgotten
#pragma omp target
    samples[3] = -1;
  } else if (IS("stray")) {
    int *cursor = samples;
#pragma omp target  // stray
    cursor[3] = 1;
  } else if (IS("routines")) {
    int *block = omp_target_alloc(8, 0);
    size_t eight = 8, zero = 0;
    CHECK(!omp_target_alloc(8, 9) && omp_target_memcpy(block, 0, 8, 0, 0, 0, 1) && omp_target_disassociate_ptr(samples, 0));
    CHECK(omp_target_memcpy_rect(block, samples, 1, 1, 0, &zero, &zero, &eight, &eight, 0, -1));
    omp_target_free(block, 0), omp_target_free(block, 0);
  } else if (IS("none")) {
#pragma omp target data map(to : samples)
    {
      int *translated = samples, *on_device = omp_get_mapped_ptr(samples, omp_get_default_device());
#pragma omp target
      translated[3] = 1 + on_device[0];
#pragma omp target update from(samples[3])
    }
    CHECK_EQ(samples[3], 1);
  }
}
