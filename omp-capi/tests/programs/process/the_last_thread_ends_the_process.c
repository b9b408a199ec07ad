// threads: 3
// Idle workers must not keep a process alive whose own threads have all left by pthread_exit.
#include "process.h"

static pthread_t main_thread;

static void *region(void *unused) { return check_region(3), unused; }
static void *region_after_main(void *unused) { return pthread_join(main_thread, NULL), region(unused); }

static void main_has_used_openmp(void) { check_region(3), pthread_exit(NULL); }
static void another_thread_has(void) { pthread_join(start_thread(region, NULL), NULL), pthread_exit(NULL); }
static void another_thread_will(void) { start_thread(region_after_main, NULL), pthread_exit(NULL); }

int main(void) {
  main_thread = pthread_self();
  CHECK_EQ(in_child(main_has_used_openmp), 0);
  CHECK_EQ(in_child(another_thread_has), 0);
  CHECK_EQ(in_child(another_thread_will), 0);
  another_thread_has();
}
