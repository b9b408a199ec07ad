// compilers: clang
// Makes by hand the calls that Intel's compilers and flang make.
#include "check.h"

typedef struct {
  int bounds_type, variable_type, comparison, outer;
  int64_t lower, lower_factor, upper, upper_factor, step, trips;
} Level;
enum { INT32 = 5, AT_LEAST = 1, LESS = 3, STATIC = 34 };

int __kmpc_sections_init(void *, int), __kmpc_next_section(void *, int, int), __kmpc_barrier_master(void *, int);
void __kmpc_end_sections(void *, int), __kmpc_end_barrier_master(void *, int);
int __kmpc_for_collapsed_init(void *, int, Level *, Level *, int, int *);
uint64_t __kmpc_process_loop_nest_rectang(void *, int, Level *, int);
void __kmpc_calc_original_ivs_rectang(void *, uint64_t, Level *, int64_t *, int);
void __kmpc_dist_for_static_init_4(void *, int, int, int *, int *, int *, int *, int *, int, int);

static int runs[100], lasts;

static void sections_and_a_split_barrier(void) {
#pragma omp parallel
  for (int round = 0; round < 3; round++) {
    __kmpc_sections_init(NULL, 0);
    for (int section; (section = __kmpc_next_section(NULL, 0, 9)) < 9;) bump(&runs[section]);
    __kmpc_end_sections(NULL, 0);
    if (__kmpc_barrier_master(NULL, 0)) {
      CHECK_ALL(runs, 9, 1);
      __kmpc_end_barrier_master(NULL, 0);
    }
  }
}

// for (i = 0; i < 10; i++) for (j = 0; j < i; j++)
static void a_triangle(void) {
#pragma omp parallel
  {
    Level nest[] = {{INT32, INT32, LESS, 0, 0, 0, 10, 0, 1}, {INT32, INT32, LESS, 0, 0, 0, 0, 1, 1}}, own[2];
    int is_last;
    if (__kmpc_for_collapsed_init(NULL, 0, nest, own, 2, &is_last))
      for (int i = own[0].lower; i <= own[0].upper; i++)
        for (int j = i == own[0].lower ? own[1].lower : 0; j <= (i == own[0].upper ? own[1].upper : i - 1); j++)
          bump(&runs[i * (i - 1) / 2 + j]);
    if (is_last) bump(&lasts);
  }
  CHECK_ALL(runs, 45, 1);
  CHECK_ALL(&lasts, 1, 1);
}

// for (i = -3; i < 4; i += 2) for (j = 5; j >= -1; j -= 3)
static void a_rectangle(void) {
  Level nest[] = {{INT32, INT32, LESS, 0, -3, 0, 4, 0, 2}, {INT32, INT32, AT_LEAST, 0, 5, 0, -1, 0, -3}};
  int64_t point[2];
  CHECK_EQ(__kmpc_process_loop_nest_rectang(NULL, 0, nest, 2), 12);
  __kmpc_calc_original_ivs_rectang(NULL, 5, nest, point, 2);
  CHECK(point[0] == -1 && point[1] == -1);
}

static void a_distributed_loop(int trips) {
#pragma omp teams num_teams(3)
#pragma omp parallel
  {
    int is_last, lower = 0, upper = trips - 1, block_upper, stride;
    __kmpc_dist_for_static_init_4(NULL, 0, STATIC, &is_last, &lower, &upper, &block_upper, &stride, 1, 1);
    for (int i = lower; i <= upper; i++) bump(&runs[i]);
    if (is_last) bump(&lasts), CHECK(upper == trips - 1);
  }
  CHECK_ALL(runs, trips, 1);
  CHECK_ALL(&lasts, 1, 1);
}

int main(void) {
  sections_and_a_split_barrier();
  a_triangle();
  a_rectangle();
  for (int trips = 1; trips <= 100; trips *= 2) a_distributed_loop(trips);
}
