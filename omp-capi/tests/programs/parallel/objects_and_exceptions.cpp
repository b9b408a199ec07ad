// Private copies are built and destroyed in pairs, and exceptions can be caught inside regions and tasks.
#include "check.h"

static int live;

struct Counted {
  int value;
  Counted(int value = 0) : value(value) { bump(&live); }
  Counted(const Counted &other) : Counted(other.value) {}
  Counted &operator=(const Counted &) = default;
  ~Counted() { __atomic_fetch_sub(&live, 1, __ATOMIC_SEQ_CST); }
};
#pragma omp declare reduction(+ : Counted : omp_out.value += omp_in.value)

static int throw_and_catch(const Counted &object) {
  try {
    throw object;
  } catch (const Counted &caught) {
    return caught.value;
  }
}

int main() {
  Counted seven(7), sum, last;
#pragma omp parallel firstprivate(seven)
  {
    CHECK_EQ(throw_and_catch(seven), 7);
#pragma omp for schedule(dynamic) reduction(+ : sum) lastprivate(last)
    for (int i = 0; i < 50; i++) sum.value += last.value = i;
    for (int i = 0; i < 4; i++) {
#pragma omp task firstprivate(seven) if (i % 2)
      CHECK_EQ(throw_and_catch(seven), 7);
    }
    Counted copied;
#pragma omp single copyprivate(copied)
    {
      copied.value = 9;
#pragma omp taskloop firstprivate(seven) num_tasks(9)
      for (int i = 0; i < 30; i++) CHECK_EQ(seven.value, 7);
#pragma omp taskloop firstprivate(seven)
      for (int i = 0; i < copied.value - 9; i++) FAIL("an empty loop ran with %d", seven.value);
    }
    CHECK_EQ(copied.value, 9);
  }
  CHECK(sum.value == 1225 && last.value == 49);
  CHECK_EQ(live, 3);
}
