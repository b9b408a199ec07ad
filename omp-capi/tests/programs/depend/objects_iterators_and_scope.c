// Dependences given by objects and iterators order tasks, and only sibling tasks are ordered.
#include "check.h"

static void depend_objects(void) {
  int value = 0, readers = 0;
  omp_depend_t object;
#pragma omp depobj(object) depend(inout : value)
  for (int i = 0; i < 20; i++) {
#pragma omp task depend(depobj : object) shared(value)
    CHECK_EQ(value++, i);
  }
#pragma omp depobj(object) update(in)
  for (int i = 0; i < 20; i++) {
#pragma omp task depend(depobj : object) shared(value, readers)
    CHECK(value == 20), bump(&readers);
  }
#pragma omp depobj(object) destroy
#pragma omp taskwait depend(out : value)
  CHECK_EQ(readers, 20);
}

static void fan_in(int count) {
  static int parts[300];
  for (int i = 0; i < count; i++) {
#pragma omp task depend(out : parts[i])
    parts[i] = 1;
  }
#pragma omp task depend(iterator(i = 0 : count), inout : parts[i])
  CHECK_ALL(parts, count, 1);
#pragma omp taskwait
}

// Were a child ordered after its parent or the parent's sibling, this would never end.
static void children_have_their_own_dependences(void) {
  static int value;
  for (int i = 0; i < 5; i++) {
#pragma omp task depend(inout : value)
    {
#pragma omp task depend(inout : value)
      CHECK_EQ(value++, 2 * i);
#pragma omp task depend(inout : value)
      CHECK_EQ(value++, 2 * i + 1);
#pragma omp taskwait
    }
  }
#pragma omp taskwait
  CHECK_EQ(value, 10);
}

int main(void) {
#pragma omp parallel
#pragma omp single
  {
    depend_objects();
    fan_in(300);
    fan_in(0);
    children_have_their_own_dependences();
  }
}
