// What needs a GPU, or the stand-in for its driver. Its argument names one part.
#include "check.h"

#define IS(name) (!strcmp(words[1], name))

static int read_on_device(int *address) {
  int value;
  CHECK(!omp_target_memcpy(&value, address, sizeof value, 0, 0, omp_get_initial_device(), 0));
  return value;
}

// The region ends only when a later copy has reached it, and a later region has run.
static void nowait_overlaps(void) {
  enum { LENGTH = 1 << 20 };
  static int seen, other;
  int *flags = calloc(LENGTH, sizeof *flags);
#pragma omp target data map(to : flags[0 : LENGTH])
  {
    // Both regions have run before, since loading one waits for all others.
    for (int is_real = 0; is_real < 2; is_real++) {
#pragma omp target nowait map(from : seen)
      while (!(seen = __atomic_fetch_add(&flags[LENGTH - 1], 0, __ATOMIC_SEQ_CST)) && is_real);
      usleep(20000);
#ifdef __clang__  // gcc's kernels take turns.
#pragma omp target map(other)
#endif
      other++;
      flags[LENGTH - 1] = 7 * is_real;
#pragma omp target update to(flags[0 : LENGTH])
#pragma omp taskwait
    }
  }
  CHECK(seen == 7 && other == 2);
}

static void kept_memory_is_given_back_when_it_is_needed(void) {
  size_t most = (size_t)1 << 40;
  void *block;
  while (!(block = omp_target_alloc(most, 0))) most -= most / 64;
  omp_target_free(block, 0);
  void *parts[3];
  for (int i = 0; i < 3; i++) CHECK(parts[i] = omp_target_alloc(most / 64, 0));
  for (int i = 0; i < 3; i++) omp_target_free(parts[i], 0);
  CHECK(block = omp_target_alloc(most, 0));
  CHECK(!omp_target_memcpy(block, &(int){5}, sizeof(int), most - 8, 0, 0, omp_get_initial_device()));
  CHECK_EQ(read_on_device((int *)((char *)block + most - 8)), 5);
}

#ifdef __clang__
static void llvms_kinds_of_memory(void) {
  enum { LENGTH = 1 << 18 };
  int *pinned = omp_alloc(LENGTH * sizeof(int), llvm_omp_target_host_mem_alloc);
  int *shared = omp_alloc(sizeof(int), llvm_omp_target_shared_mem_alloc);
  pinned[LENGTH - 1] = 2, *shared = 3;
#pragma omp target enter data map(to : pinned[0 : LENGTH])
  pinned[LENGTH - 1] = 0;
#pragma omp target is_device_ptr(shared)
  *shared = pinned[LENGTH - 1] *= *shared;
#pragma omp target exit data map(from : pinned[0 : LENGTH])
  CHECK(pinned[LENGTH - 1] == 6 && *shared == 6);
  omp_free(pinned, llvm_omp_target_host_mem_alloc), omp_free(shared, llvm_omp_target_shared_mem_alloc);
}

static void interop_gives_a_stream(void) {
  omp_interop_t object = omp_interop_none;
  int outcome;
#pragma omp interop init(targetsync : object)
  CHECK(omp_get_interop_int(object, omp_ipr_fr_id, &outcome) == omp_ifr_cuda && outcome == omp_irc_success);
  CHECK(omp_get_interop_ptr(object, omp_ipr_targetsync, &outcome) && outcome == omp_irc_success);
#pragma omp interop use(object)
#pragma omp interop destroy(object)
}
#endif

static int kept_to_the_end;

static void unmap_at_exit(void) {
#pragma omp target exit data map(release : kept_to_the_end)
  puts("unmapped");
}

int main(int count, char **words) {
  int x = 1, *nowhere = (int *)64;
  if (IS("count")) {
#pragma omp target map(to : x)
    x = 2;
    printf("%d devices, %s memory\n", omp_get_num_devices(), x == 1 ? "own" : "host");
  } else if (IS("overlap")) {
    nowait_overlaps();
  } else if (IS("memory")) {
    kept_memory_is_given_back_when_it_is_needed();
  } else if (IS("fault")) {
#pragma omp target is_device_ptr(nowhere) nowait
    *nowhere = 1;
#pragma omp taskwait
  } else if (IS("late")) {
    atexit(unmap_at_exit);
#pragma omp target enter data map(to : kept_to_the_end)
  } else if (IS("unawaited")) {
#pragma omp target nowait
    printf("printed %d\n", x);
#ifdef __clang__
  } else if (IS("llvm")) {
    llvms_kinds_of_memory();
    interop_gives_a_stream();
#endif
  } else {
    return 2;
  }
}
