// The calls that gcc made before 4.9, where the program itself runs the primary thread's part of a region.
#include <stdbool.h>

#include "checked.h"

void GOMP_parallel_start(void (*)(void *), void *, unsigned threads);
void GOMP_parallel_sections_start(void (*)(void *), void *, unsigned threads, unsigned count);
void GOMP_parallel_loop_dynamic_start(void (*)(void *), void *, unsigned threads, long, long, long, long chunk);
void GOMP_parallel_end(void), GOMP_sections_end_nowait(void), GOMP_loop_end_nowait(void);
unsigned GOMP_sections_next(void);
bool GOMP_loop_dynamic_next(long *, long *);

__attribute__((noinline)) static void body(void *unused) { check_me(); }

__attribute__((noinline)) static void sections(void *unused) {
  while (GOMP_sections_next()) check_me();
  GOMP_sections_end_nowait();
}

__attribute__((noinline)) static void loop(void *unused) {
  for (long from, to; GOMP_loop_dynamic_next(&from, &to);) check_me();
  GOMP_loop_end_nowait();
}

int main(void) {
  introduce_program();
  for (unsigned threads = 1; threads <= 3; threads++) {
    GOMP_parallel_start(body, NULL, threads);
    body(NULL);
    GOMP_parallel_end();
    GOMP_parallel_sections_start(sections, NULL, threads, 5);
    sections(NULL);
    GOMP_parallel_end();
    GOMP_parallel_loop_dynamic_start(loop, NULL, threads, 0, 20, 3, 2);
    loop(NULL);
    GOMP_parallel_end();
    check_me();
  }
  CHECK_EQ(omp_control_tool(COUNT_REGIONS, 0, NULL), 9);
}
