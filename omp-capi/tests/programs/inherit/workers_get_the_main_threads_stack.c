// threads: 4
// The runtime reads the limits at its first use, so each child starts with its own.
#include "process.h"

enum { MB = 1 << 20 };

// The C library cuts this out of each thread's stack.
char private_array[16 * MB];
#pragma omp threadprivate(private_array)

static void limit(int resource, rlim_t bytes) {
  struct rlimit limits;
  getrlimit(resource, &limits);
  limits.rlim_cur = bytes < limits.rlim_max ? bytes : limits.rlim_max;
  CHECK_EQ(setrlimit(resource, &limits), 0);
}

__attribute__((noinline)) static void use_stack(long bytes) {
  volatile char array[bytes];
  for (long at = bytes - 1; at >= 0; at -= 4096) array[at] = 1;
}

static void workers_can_use(long bytes) {
#pragma omp parallel
  {
    CHECK_EQ(omp_get_num_threads(), 4);
    private_array[0] = 1;
    if (omp_get_thread_num() == 1) use_stack(bytes);
  }
}

static void as_large_as_the_limit(void) { limit(RLIMIT_STACK, 24 * MB), workers_can_use(23 * MB); }
static void generous_without_one(void) { limit(RLIMIT_STACK, RLIM_INFINITY), workers_can_use(40 * MB); }
static void as_chosen(void) { setenv("OMP_STACKSIZE", "12M", 1), limit(RLIMIT_STACK, MB), workers_can_use(11 * MB); }

static void smaller_where_memory_is_short(int resource, const char *used) {
  limit(RLIMIT_STACK, RLIM_INFINITY);
  limit(resource, (status_field(used) << 10) + 260L * MB);
  workers_can_use(7 * MB);
}
static void within_the_address_space(void) { smaller_where_memory_is_short(RLIMIT_AS, "VmSize:"); }
static void within_the_data_limit(void) { smaller_where_memory_is_short(RLIMIT_DATA, "VmData:"); }

int main(void) {
  CHECK_EQ(in_child(as_large_as_the_limit), 0);
  CHECK_EQ(in_child(generous_without_one), 0);
  CHECK_EQ(in_child(as_chosen), 0);
  CHECK_EQ(in_child(within_the_address_space), 0);
  CHECK_EQ(in_child(within_the_data_limit), 0);
}
