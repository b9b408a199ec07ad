// Entries are atomic whether they use an instruction or, for large and misaligned targets, the lock.
// compilers: clang
#include "check.h"
#include <complex.h>

int __kmpc_global_thread_num(void *);
void __kmpc_atomic_start(void), __kmpc_atomic_end(void);
int __kmpc_atomic_fixed4_add_cpt(void *, int, int *, int, int);
void __kmpc_atomic_float8_sub(void *, int, double *, double);
void __kmpc_atomic_cmplx4_add(void *, int, float complex *, float complex);
void __kmpc_atomic_cmplx8_add(void *, int, double complex *, double complex);
void __kmpc_atomic_4(void *, int, void *, void *, void (*)(void *, void *, void *));
void __kmpc_atomic_16(void *, int, void *, void *, void (*)(void *, void *, void *));

static void add_ints(void *sum, void *a, void *b) { *(int *)sum = *(int *)a + *(int *)b; }
static void add_wide(void *sum, void *a, void *b) { *(long double *)sum = *(long double *)a + *(int *)b; }

enum { UPDATES = 20000 };
static int tickets[UPDATES], next, generic, bracketed, one = 1;
static double real;
static long double wide;
static double complex large;
static _Alignas(8) struct { float complex aligned; float padding; float complex misaligned; } small;

int main(void) {
#pragma omp parallel for
  for (int i = 0; i < UPDATES; i++) {
    int gtid = __kmpc_global_thread_num(NULL);
    bump(&tickets[__kmpc_atomic_fixed4_add_cpt(NULL, gtid, &next, 1, 0)]);
    __kmpc_atomic_float8_sub(NULL, gtid, &real, 1);
    __kmpc_atomic_cmplx4_add(NULL, gtid, &small.aligned, I);
    __kmpc_atomic_4(NULL, gtid, &generic, &one, add_ints);
    if (i % 10) continue;
    __kmpc_atomic_cmplx4_add(NULL, gtid, &small.misaligned, I);
    __kmpc_atomic_cmplx8_add(NULL, gtid, &large, 1 + I);
    __kmpc_atomic_16(NULL, gtid, &wide, &one, add_wide);
    __kmpc_atomic_start();
    bump_unprotected(&bracketed);
    __kmpc_atomic_end();
  }
  CHECK_ALL(tickets, UPDATES, 1);
  CHECK(real == -UPDATES && small.aligned == UPDATES * I && generic == UPDATES);
  int few = UPDATES / 10;
  CHECK(small.misaligned == few * I && large == few + few * I && wide == few && bracketed == few);
}
