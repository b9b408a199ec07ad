// A C tool that counts implicit tasks. It spells out what it needs of omp-tools.h, which gcc lacks.
#include <stdio.h>

enum { IMPLICIT_TASK = 7, WORK = 20, BEGIN = 1, IMPLICIT = 2, ALWAYS = 5 };
static int members, work_delivery;

static void implicit_task(int endpoint, void *region, void *task, unsigned size, unsigned index, int flags) {
  if (endpoint == BEGIN && flags == IMPLICIT) __atomic_fetch_add(&members, 1, __ATOMIC_RELAXED);
}

static void work(void) {}

static int initialize(void *(*lookup)(const char *), int device, void *data) {
  int (*set_callback)(int, void *) = lookup("ompt_set_callback");
  work_delivery = set_callback(WORK, work);
  return set_callback(IMPLICIT_TASK, implicit_task) == ALWAYS;
}

static void finalize(void *data) {
  printf("%d members, and work is %s reported\n", members, work_delivery == ALWAYS ? "always" : "not always");
}

void *ompt_start_tool(unsigned version, const char *runtime) {
  static void *tool[3] = {initialize, finalize};
  return tool;
}
