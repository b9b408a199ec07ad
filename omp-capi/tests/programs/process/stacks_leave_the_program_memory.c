// threads: 48
// env: OMP_MAX_ACTIVE_LEVELS=2
// Teams ask for more threads than a limit on memory has room for. They get fewer, and the program can still allocate.
#include <sys/mman.h>

#include "process.h"

enum { MB = 1 << 20 };
static int resource;

static void leave_room(long megabytes) {
  // Each of the C library's arenas would take 64 MB of the address space.
  mallopt(M_ARENA_MAX, 1);
  struct rlimit limit;
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = 8 * MB;
  CHECK_EQ(setrlimit(RLIMIT_STACK, &limit), 0);
  getrlimit(resource, &limit);
  limit.rlim_cur = (status_field(resource == RLIMIT_AS ? "VmSize:" : "VmData:") << 10) + megabytes * MB;
  CHECK_EQ(setrlimit(resource, &limit), 0);
}

static void can_map(long megabytes) {
  CHECK(mmap(NULL, megabytes * MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void nested(void) {
  leave_room(1000);
  for (int round = 0; round < 3; round++) {
    int members = 0;
#pragma omp parallel
    {
      CHECK_EQ(omp_get_num_threads(), 48);
#pragma omp parallel
      {
        if (omp_get_thread_num() == 0) bump(&members);
        // Every inner team keeps its workers until all have started.
        await(&members, 48);
      }
    }
  }
  can_map(450);
}

static void flat(void) {
  leave_room(300);
  int size = 0;
#pragma omp parallel num_threads(30000) reduction(+ : size)
  size++;
  CHECK(size >= 30 && size < 40);
  can_map(16);
}

int main(void) {
  for (int index = 0; index < 2; index++) {
    resource = index ? RLIMIT_AS : RLIMIT_DATA;
    check_child(nested, 0, "too little memory");
    check_child(flat, 0, "too little memory");
  }
}
