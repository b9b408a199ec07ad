#include "../own_tool.h"

#ifdef __clang__
enum { BY_GCC = 0 };
#else
enum { BY_GCC = 1 };
#endif

static void ignore(void) {}

static void attach(void) {
  for (int event = ompt_callback_sync_region_wait; event <= ompt_callback_dispatch; event++) {
    int gcc_can_skip = event == ompt_callback_work || event == ompt_callback_masked || event == ompt_callback_dispatch;
    if (event == ompt_callback_target_map) continue;
    CHECK_EQ(ROUTINE(ompt_set_callback)(event, ignore), BY_GCC && gcc_can_skip ? ompt_set_sometimes_paired : ompt_set_always);
  }
  CHECK_EQ(ROUTINE(ompt_set_callback)(1000, ignore), ompt_set_error);
}

int main(void) {
  omp_get_level();
  CHECK(lookup);
}
