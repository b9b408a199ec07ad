// compilers: clang
// flags: -fopenmp-version=60
// threads: 2,2,2,2
// env: OMP_THREAD_LIMIT=64
#include "check.h"

int __kmpc_global_thread_num(void *);
void __kmpc_push_num_threads_list(void *, int, unsigned, int *);

static volatile int never;

static void ask_for_too_many(void) {
#pragma omp parallel num_threads(strict : 65) message("need them all")
  never;
}

static void ask_for_enough(void) {
#pragma omp parallel num_threads(strict : 3)
  CHECK_EQ(omp_get_num_threads(), 3);
#pragma omp parallel num_threads(strict : 65) if (never)
  never;
}

int main(void) {
  check_child(ask_for_too_many, 1, "num_threads(strict: 65) got a team of 64. need them all");
  check_child(ask_for_enough, 0, "");

  // clang has no syntax yet for num_threads(1, 4, 3).
  __kmpc_push_num_threads_list(NULL, __kmpc_global_thread_num(NULL), 3, (int[]){1, 4, 3});
#pragma omp parallel
#pragma omp parallel
#pragma omp parallel
  CHECK_EQ(omp_get_team_size(1) * 1000 + omp_get_team_size(2) * 100 + omp_get_num_threads() * 10 + omp_get_max_threads(), 1433);
#pragma omp parallel
#pragma omp parallel
  CHECK(omp_get_num_threads() == 2 && omp_get_max_threads() == 2);
}
