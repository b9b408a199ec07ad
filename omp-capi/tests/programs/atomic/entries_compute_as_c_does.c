// Calls the entries as Intel's compilers do, and compares each with the same expression in C.
// compilers: clang
// threads: 1
#include "check.h"
#include <complex.h>
#include <stdbool.h>

#define ENTRY(result, name, ...) result __kmpc_atomic_##name(void *, int, __VA_ARGS__)
#define CALL(name, ...) __kmpc_atomic_##name(NULL, gtid, __VA_ARGS__)
int __kmpc_global_thread_num(void *);
static int gtid;

#define MIXED(T, name, Operand, formula) \
  { \
    ENTRY(void, name, T *, Operand); \
    T x = first, target = x; \
    Operand y = second; \
    CALL(name, &target, y); \
    CHECK(target == (T)(formula)); \
  }
#define CAPTURE_RESULT(T, name) ENTRY(T, name, T *, T, int); T got = CALL(name, &target, y, wants_new);
#define CAPTURE_OUT(T, name) ENTRY(void, name, T *, T, T *, int); T got; CALL(name, &target, y, &got, wants_new);
#define FORMS(T, name, rev, formula) \
  MIXED(T, name##rev, T, formula) \
  for (int wants_new = 0; wants_new < 2; wants_new++) { \
    T x = first, y = second, target = x; \
    CAPTURE(T, name##_cpt##rev) \
    CHECK(target == (T)(formula) && got == (wants_new ? target : x)); \
  }
#define OP(T, name, formula) FORMS(T, name, , formula)
#define BOTH_WAYS(T, name, op) OP(T, name, x op y) FORMS(T, name, _rev, y op x)

#define ARITHMETIC(T, id) \
  OP(T, id##_add, x + y) OP(T, id##_mul, x * y) BOTH_WAYS(T, id##_sub, -) BOTH_WAYS(T, id##_div, /) \
  MIXED(T, id##_wr, T, y) \
  { \
    ENTRY(T, id##_rd, T *); \
    T target = first; \
    CHECK(CALL(id##_rd, &target) == (T)first); \
  }
#define SWAP(T, id) \
  { \
    ENTRY(T, id##_swp, T *, T); \
    T target = first; \
    CHECK(CALL(id##_swp, &target, second) == (T)first && target == (T)second); \
  }
#define REAL(T, id) ARITHMETIC(T, id) SWAP(T, id) OP(T, id##_min, y < x ? y : x) OP(T, id##_max, y > x ? y : x)
#define WIDER(T, id, Wide, wide) MIXED(T, id##_mul_##wide, Wide, x * y) MIXED(T, id##_div_##wide, Wide, x / y)
#define WIDER_SUMS(T, id, Wide, wide) MIXED(T, id##_add_##wide, Wide, x + y) MIXED(T, id##_sub_##wide, Wide, x - y)

#define COMPARE(T, n) \
  for (T expected = 4; expected <= 5; expected++) { \
    ENTRY(bool, bool_##n##_cas, T *, T, T); \
    ENTRY(T, val_##n##_cas, T *, T, T); \
    ENTRY(bool, bool_##n##_cas_cpt, T *, T, T, T *); \
    ENTRY(T, val_##n##_cas_cpt, T *, T, T, T *); \
    T targets[4] = {5, 5, 5, 5}, out = 0, after = expected == 5 ? -9 : 5; \
    CHECK(CALL(bool_##n##_cas, &targets[0], expected, -9) == (expected == 5)); \
    CHECK(CALL(val_##n##_cas, &targets[1], expected, -9) == 5); \
    CHECK(CALL(bool_##n##_cas_cpt, &targets[2], expected, -9, &out) ? out == 0 : out == 5); \
    CHECK(CALL(val_##n##_cas_cpt, &targets[3], expected, -9, &out) == 5 && out == after); \
    CHECK_ALL(targets, 4, after); \
  }

#define INTEGER(T, n) \
  REAL(T, fixed##n) WIDER(T, fixed##n, double, float8) BOTH_WAYS(u##T, fixed##n##u_div, /) COMPARE(T, n) \
  OP(T, fixed##n##_andb, x & y) OP(T, fixed##n##_orb, x | y) OP(T, fixed##n##_xor, x ^ y) \
  OP(T, fixed##n##_neqv, x ^ y) OP(T, fixed##n##_eqv, x ^ ~y) \
  OP(T, fixed##n##_andl, x && y) OP(T, fixed##n##_orl, x || y) \
  if (second > 0) { \
    OP(T, fixed##n##_shr, x >> y) OP(u##T, fixed##n##u_shr, x >> y) \
  } \
  if (first > 0) { \
    FORMS(T, fixed##n##_shr, _rev, y >> x) FORMS(u##T, fixed##n##u_shr, _rev, y >> x) \
  } \
  if (first > 0 && second > 0) { \
    BOTH_WAYS(T, fixed##n##_shl, <<) \
  }

#define CAPTURE CAPTURE_RESULT
static void integers(int first, int second) {
  INTEGER(int8_t, 1) INTEGER(int16_t, 2) INTEGER(int32_t, 4) INTEGER(int64_t, 8)
}

static void reals(double first, double second) {
  REAL(float, float4) REAL(double, float8) WIDER(float, float4, double, float8) WIDER_SUMS(float, float4, double, float8)
}

// The operands are such that every quotient is exact, whatever the method.
static void complexes(double complex first, double complex second) {
  ARITHMETIC(double complex, cmplx8) SWAP(double complex, cmplx8)
#undef CAPTURE
#define CAPTURE CAPTURE_OUT
  ARITHMETIC(float complex, cmplx4)
  WIDER(float complex, cmplx4, double complex, cmplx8) WIDER_SUMS(float complex, cmplx4, double complex, cmplx8)
  ENTRY(void, cmplx4_swp, float complex *, float complex, float complex *);
  float complex target = first, old;
  CALL(cmplx4_swp, &target, second, &old);
  CHECK(old == first && target == second);
}

int main(void) {
  gtid = __kmpc_global_thread_num(NULL);
  integers(13, 3), integers(2, 9), integers(-100, 3), integers(5, -77);
  reals(0.1, 3.7), reals(8, -2);
  complexes(4 + 4 * I, 2 * I), complexes(-8, 1 - I);
}
