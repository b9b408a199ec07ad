// Reductions of built-in and declared operators, on regions and loops, with and without a barrier.
#include "check.h"

struct range { int low, high; };
static void widen(struct range *range, const struct range *other) {
  if (other->low < range->low) range->low = other->low;
  if (other->high > range->high) range->high = other->high;
}
#pragma omp declare reduction(hull : struct range : widen(&omp_out, &omp_in)) initializer(omp_priv = omp_orig)

static void operators(void) {
  long sum = 5, product = 3;
  unsigned all_bits = ~0u, any_bits = 0, parity = 0;
  int all = 1, any = 0, least = 99, histogram[10] = {0};
  double most = -1;
  struct range range = {50, 50};
#pragma omp parallel for reduction(+ : sum, histogram[:10]) reduction(* : product) reduction(& : all_bits) \
    reduction(| : any_bits) reduction(^ : parity) reduction(&& : all) reduction(|| : any) reduction(min : least) \
    reduction(max : most) reduction(hull : range)
  for (int i = 1; i <= 100; i++) {
    sum += i;
    histogram[i % 10]++;
    product *= i % 10 ? 1 : 2;
    all_bits &= ~(1u << i % 8);
    any_bits |= 1u << i % 8;
    parity ^= i;
    all = all && i != 70;
    any = any || i == 70;
    if (i < least) least = i;
    if (i > most) most = i;
    if (i < range.low) range.low = i;
    if (i > range.high) range.high = i;
  }
  CHECK(sum == 5055 && product == 3 * 1024 && all_bits == ~255u && any_bits == 255 && parity == 100);
  CHECK(!all && any && least == 1 && most == 100 && range.low == 1 && range.high == 100);
  CHECK_ALL(histogram, 10, 10);
}

static void back_to_back(void) {
  int threads = 0, waited[20] = {0}, eager[20] = {0};
#pragma omp parallel reduction(+ : threads)
  {
    threads++;
    for (int round = 0; round < 20; round++) {
#pragma omp for reduction(+ : eager[round : 1]) schedule(dynamic) nowait
      for (int i = 1; i <= 10; i++) eager[round] += i;
#pragma omp for reduction(+ : waited[round : 1])
      for (int i = 1; i <= 100; i++) waited[round] += i;
      CHECK(waited[round] == 5050 && eager[round] == 55);
    }
  }
  CHECK_EQ(threads, omp_get_max_threads());
}

static void nested(void) {
  int total = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < 6; i++) {
#pragma omp parallel num_threads(1 + i % 3) reduction(+ : total)
    total++;
  }
  CHECK_EQ(total, 12);
}

int main(void) {
  operators();
  back_to_back();
  nested();
}
