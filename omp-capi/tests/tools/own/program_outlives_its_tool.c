// The tool finalizes itself from a callback. Its threads end for it, but not for the program.
#include "../own_tool.h"

__attribute__((weak)) int omp_control_tool(int command, int modifier, void *arg);

static int begun, ended, finalized, mine;
#pragma omp threadprivate(mine)

static void begin(void) { bump(&begun); }
static void end(void) { bump(&ended); }
static void count_finalize(void) { bump(&finalized); }

static int control(uint64_t command, uint64_t modifier, void *arg) {
  CHECK(command == 4 && modifier == 9 && arg == &begun);
  ROUTINE(ompt_finalize_tool)();
  return 0;
}

static void attach(void) {
  ON(thread_begin, begin), ON(thread_end, end), ON(control_tool, control);
  on_finalize = count_finalize;
}

int main(void) {
#pragma omp parallel num_threads(4)
  mine = 10 + omp_get_thread_num();
  CHECK_EQ(omp_control_tool(4, 9, &begun), 0);
  CHECK(begun == 4 && ended == 4 && finalized == 1);
#pragma omp parallel num_threads(4)
  CHECK_EQ(mine, 10 + omp_get_thread_num());
  CHECK_EQ(omp_control_tool(4, 9, &begun), -2);
  CHECK(begun == 4 && ended == 4 && finalized == 1);
}
