// Says what a region gets.
#include "check.h"

int main(void) {
  int x = 1;
#pragma omp target map(to : x)
  x = 2;
  printf("%d devices, %s memory\n", omp_get_num_devices(), x == 1 ? "own" : "host");
}
