// threads: 2
// flags: -rdynamic
// One thread forks while another, the first to use the runtime, is searching for a tool.
#include "process.h"

static int searching, forked;

void *ompt_start_tool(unsigned version, const char *runtime) {
  bump(&searching);
  await(&forked, 1);
  return NULL;
}

static void child(void) { check_region(3); }
static void *first_user(void *unused) { return check_region(2), unused; }

int main(void) {
  pthread_t thread = start_thread(first_user, NULL);
  await(&searching, 1);
  CHECK_EQ(in_child(child), 0);
  bump(&forked);
  pthread_join(thread, NULL);
}
