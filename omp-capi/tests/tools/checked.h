// For programs that run under the checker in omp-ompt/examples.
#pragma once
#include "../programs/check.h"

// gcc's header lacks it, and so does the library that gcc links to.
__attribute__((weak)) int omp_control_tool(int command, int modifier, void *arg);

enum { CODE_IS_AT = 64, CHECK_ME, COUNT_REGIONS, COUNT_TASKS };
extern char __executable_start[], etext[];

static void introduce_program(void) {
  CHECK_EQ(omp_control_tool(CODE_IS_AT, etext - __executable_start, __executable_start), 0);
}

__attribute__((noinline)) static void check_me(void) {
  char local;
  CHECK_EQ(omp_control_tool(CHECK_ME, omp_get_thread_num(), &local), 0);
}
