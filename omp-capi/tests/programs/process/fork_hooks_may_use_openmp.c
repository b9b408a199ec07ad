// threads: 2
#include "process.h"

static int hooks;
static void hook(void) { check_region(3), hooks++; }
static void child(void) { CHECK_EQ(hooks, 2); }

int main(void) {
  pthread_atfork(hook, hook, hook);
  CHECK_EQ(in_child(child), 0);
  CHECK_EQ(hooks, 2);
}
