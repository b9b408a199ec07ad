// Tasks add to the reductions of taskgroups, taskloops, regions, loops and sections.
#include "check.h"

static void taskgroups(void) {
  long outer = 1, product = 1;
  int array[5] = {0};
#pragma omp taskgroup task_reduction(+ : outer, array) task_reduction(* : product)
  {
    for (int i = 0; i < 20; i++) {
#pragma omp task in_reduction(+ : outer, array) in_reduction(* : product) if (i % 4)
      {
        outer += i, array[i % 5]++, product *= 2;
#pragma omp task in_reduction(+ : outer)
        outer += 100;
      }
    }
    long inner = 0;
#pragma omp taskgroup task_reduction(+ : inner)
    for (int i = 0; i < 10; i++) {
#pragma omp task in_reduction(+ : inner, outer)
      inner++, outer++;
    }
    CHECK_EQ(inner, 10);
#pragma omp taskloop in_reduction(+ : outer) grainsize(3)
    for (int i = 0; i < 10; i++) outer++;
  }
  CHECK_EQ(outer, 1 + 190 + 2000 + 10 + 10);
  CHECK_EQ(product, 1 << 20);
  CHECK_ALL(array, 5, 4);
}

static void taskloop(int count) {
  int sum = 7;
#pragma omp taskloop reduction(+ : sum) num_tasks(9)
  for (int i = 1; i <= count; i++) sum += i;
  CHECK_EQ(sum, 7 + count * (count + 1) / 2);
}

static void task_modifier(void) {
  int region = 0, loop = 0, sections = 0;
#pragma omp parallel reduction(task, + : region)
  {
    region++;
#pragma omp task in_reduction(+ : region)
    region += 2;
  }
  CHECK_EQ(region, 3 * omp_get_max_threads());

#pragma omp parallel
  for (int round = 1; round <= 3; round++) {
#pragma omp for reduction(task, + : loop)
    for (int i = 0; i < 10; i++) {
#pragma omp task in_reduction(+ : loop)
      loop++;
    }
#pragma omp for reduction(task, + : loop) schedule(dynamic)
    for (int i = 0; i < 10; i++) {
#pragma omp task in_reduction(+ : loop)
      loop++;
    }
    CHECK_EQ(loop, 20 * round);
#pragma omp sections reduction(task, + : sections)
    {
      sections++;
#pragma omp section
#pragma omp task in_reduction(+ : sections)
      sections += 10;
    }
    CHECK_EQ(sections, 11 * round);
  }
}

int main(void) {
  taskgroups();
#pragma omp parallel
  if (omp_get_thread_num() < 3) {
    taskgroups();
    taskloop(100);
    taskloop(0);
  }
  task_modifier();
}
