// Clang passes each captured variable as an argument: in registers, then an odd or even number on the stack.
#include "check.h"

#define EACH1(f, p) f(p)
#define EACH2(f, p) f(p##a) f(p##b)
#define EACH3(f, p) EACH2(f, p) f(p##c)
#define EACH4(f, p) EACH3(f, p) f(p##d)
#define EACH5(f, p) EACH4(f, p) f(p##e)
#define EACH6(f, p) EACH5(f, p) f(p##f_)
#define EACH7(f, p) EACH6(f, p) f(p##g)
#define EACH8(f, p) EACH7(f, p) f(p##h)
#define EACH15(f, p) EACH7(f, p##x) EACH8(f, p##y)
#define EACH16(f, p) EACH8(f, p##x) EACH8(f, p##y)
#define EACH33(f, p) EACH16(f, p##x) EACH16(f, p##y) f(p)
#define EACH132(f, p) EACH33(f, p##i) EACH33(f, p##j) EACH33(f, p##k) EACH33(f, p##l)

#define DECLARE(name) int name = 1000 * next++;
#define USE(name) CHECK_EQ(bump(&name) / 1000, position++);
#define VERIFY(name) CHECK_EQ(name, 1000 * next++ + team);

static int active;

__attribute__((noinline)) static void check_stack_alignment(void) {
  CHECK_EQ((uintptr_t)__builtin_frame_address(0) % 16, 0);
}

#define CAPTURE(each) \
  { \
    int next = 0, team = active ? omp_get_max_threads() : 1; \
    each(DECLARE, v) PRAGMA(omp parallel if (active)) { \
      int position = 0; \
      check_stack_alignment(); \
      each(USE, v) \
    } \
    next = 0; \
    each(VERIFY, v) \
  }

int main(void) {
  for (active = 0; active < 2; active++) {
    CAPTURE(EACH1) CAPTURE(EACH2) CAPTURE(EACH3) CAPTURE(EACH4) CAPTURE(EACH5) CAPTURE(EACH6)
    CAPTURE(EACH7) CAPTURE(EACH8) CAPTURE(EACH15) CAPTURE(EACH16) CAPTURE(EACH33) CAPTURE(EACH132)
  }
  char small = 'x';
  double real = 2.5;
  long array[3] = {1, 2, 3};
#pragma omp parallel firstprivate(small, real, array)
  CHECK(small++ == 'x' && real++ == 2.5 && array[2]++ == 3);
}
