// Another task on the same thread does not own a nestable lock.
#include "check.h"

int main(void) {
#pragma omp parallel
  {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
#pragma omp task if (0) shared(lock)
    CHECK_EQ(omp_test_nest_lock(&lock), 0);
    CHECK_EQ(omp_test_nest_lock(&lock), 2);
    omp_unset_nest_lock(&lock);
    omp_unset_nest_lock(&lock);
    omp_destroy_nest_lock(&lock);
  }
}
