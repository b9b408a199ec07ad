// threads: 4
// flags: -rdynamic
// env: OMP_TOOL=enabled
// env: OMP_TOOL=disabled
// Under a tool the workers end at exit, by which time statics made after the runtime's start have gone.
#include "process.h"

static bool statics_are_gone;

struct Static {
  ~Static() { statics_are_gone = true; }
};

struct PerThread {
  ~PerThread() { CHECK(!statics_are_gone); }
};

extern "C" void *ompt_start_tool(unsigned, const char *) {
  static struct {
    int (*initialize)(void *, int, void *);
    void (*finalize)(void *);
    uint64_t data;
  } tool = {[](void *, int, void *) { return 1; }, [](void *) {}, 0};
  return &tool;
}

int main() {
#pragma omp parallel
  {
    static Static shared;
    static thread_local PerThread own;
    (void)&own;
  }
}
