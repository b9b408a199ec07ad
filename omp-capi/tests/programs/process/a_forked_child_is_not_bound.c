// threads: 2
// env: OMP_PROC_BIND=spread OMP_PLACES=threads
#include "masks.h"

static cpu_set_t all, first_place;

static void is_free(void) { CHECK(has_mask(all)); }

static void binds_its_own_team(void) {
  is_free();
#pragma omp parallel
  CHECK_EQ(count_of(own_mask()), 1);
  CHECK_EQ(omp_get_num_places(), count_of(all));
}

// The mask that it chooses may be the very one that its parent was bound to.
static void chooses_a_mask(void) {
  CHECK_EQ(sched_setaffinity(0, sizeof first_place, &first_place), 0);
#pragma omp parallel
  CHECK(has_mask(first_place));
}

static void *fork_with_an_inherited_mask(void *unused) {
  CHECK_EQ(in_child(is_free), 0);
  return unused;
}

static cpu_set_t chosen;
static void keeps_its_parents_choice(void) { CHECK(has_mask(chosen)); }

int main(void) {
  all = own_mask();
#pragma omp parallel
  CHECK_EQ(in_child(is_free), 0);
  first_place = own_mask();
  CHECK_EQ(count_of(first_place), 1);
  CHECK_EQ(in_child(binds_its_own_team), 0);
  CHECK_EQ(in_child(chooses_a_mask), 0);
  on_a_side_thread(fork_with_an_inherited_mask);

  CHECK_EQ(sched_setaffinity(0, sizeof all, &all), 0);
  chosen = pin();
  if (count_of(all) > 1) CHECK_EQ(in_child(keeps_its_parents_choice), 0);
}
