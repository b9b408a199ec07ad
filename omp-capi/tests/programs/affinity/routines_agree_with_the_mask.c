// flags: -D_GNU_SOURCE
// env: OMP_PLACES=threads OMP_PROC_BIND=close
// env: OMP_PLACES=cores OMP_PROC_BIND=spread
#include "check.h"

static void check_place(void) {
  int place = omp_get_place_num(), count = omp_get_place_num_procs(place), partition = omp_get_partition_num_places();
  int cpus[count], places[partition], is_in_partition = 0;
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  CHECK_EQ(CPU_COUNT(&mask), count);
  omp_get_place_proc_ids(place, cpus);
  for (int i = 0; i < count; i++) CHECK(CPU_ISSET(cpus[i], &mask));
  omp_get_partition_place_nums(places);
  for (int i = 0; i < partition; i++) is_in_partition += places[i] == place;
  CHECK_EQ(is_in_partition, 1);
}

int main(void) {
  int procs = omp_get_num_procs();
  CHECK_EQ(omp_get_place_num(), 0);
  check_place();
#pragma omp parallel
  check_place();
#pragma omp teams num_teams(3)
#pragma omp parallel
  check_place();
  CHECK_EQ(omp_get_num_procs(), procs);
  CHECK_EQ(omp_get_place_num_procs(-1) + omp_get_place_num_procs(omp_get_num_places()), 0);

  char text[6];
  omp_set_affinity_format("%n of %0.3N");
  CHECK_EQ(omp_get_affinity_format(NULL, 0), 11);
  CHECK_EQ(omp_capture_affinity(text, sizeof text, NULL), 8);
  CHECK(!strcmp(text, "0 of "));
}
