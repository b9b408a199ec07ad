// Tasks run once with their own data, whoever makes them, however large the data, and however many there are.
#include "check.h"

enum { MANY = 5000 };
static int hits[MANY];

static int fibonacci(int n) {
  int a, b;
  if (n < 2) return n;
#pragma omp task shared(a) untied
  a = fibonacci(n - 1);
#pragma omp task shared(b) if (n % 3) mergeable priority(n)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

// No parent waits, so each one's record must outlive it.
static void spread(int first, int count) {
  if (count == 1) bump(&hits[first]);
  else {
#pragma omp task
    spread(first, count / 2);
#pragma omp task
    spread(first + count / 2, count - count / 2);
  }
}

#define CARRY(bytes) \
  for (int i = 0; i < 6; i++) { \
    char data[bytes]; \
    memset(data, i, bytes); \
    PRAGMA(omp task firstprivate(data) if (i % 3)) \
    CHECK(data[0] == i && data[bytes - 1] == i), bump(&hits[i]); \
    memset(data, -1, bytes); \
  }

int main(void) {
#pragma omp parallel
#pragma omp single nowait
  for (int i = 0; i < MANY; i++) {
#pragma omp task
    bump(&hits[i]);
  }
  CHECK_ALL(hits, MANY, 1);

#pragma omp parallel
  for (int i = omp_get_thread_num(); i < MANY; i += omp_get_num_threads()) {
#pragma omp task
    {
      if (i % 100 == 0) {
#pragma omp taskyield
      }
      bump(&hits[i]);
    }
  }
  CHECK_ALL(hits, MANY, 1);

#pragma omp parallel masked
  spread(0, MANY);
  CHECK_ALL(hits, MANY, 1);

#pragma omp parallel
#pragma omp single
  {
    CHECK_EQ(fibonacci(16), 987);
    CARRY(1) CARRY(100) CARRY(500) CARRY(3000) CARRY(70000)
  }
  CHECK_ALL(hits, 6, 5);
  CHECK_EQ(fibonacci(10), 55);
}
