// For the tests of free agents. The compiler's header and library may lack these routines.
#pragma once
#include "process.h"
#include "meeting.h"

__attribute__((weak)) int omp_is_free_agent(void);
__attribute__((weak)) int omp_ancestor_is_free_agent(int level);
// Their Fortran spellings.
__attribute__((weak)) int omp_is_free_agent_(void);
__attribute__((weak)) int omp_ancestor_is_free_agent_(const int *level);

enum { UNASSIGNED = -2 };

// Returns once `size` callers are in it together. It uses no global variable, so a device can call it.
static inline void meet(int *arrived, int size) {
  for (bump(arrived); peek(arrived) < size;) usleep(200);
}
