// compilers: gcc
#include "check.h"

static void a_region_starts_afresh(void) {
  int initial = omp_get_max_threads();
#pragma omp parallel num_threads(2)
  {
    omp_set_num_threads(initial + 1);
#pragma omp target thread_limit(2)
    {
      CHECK(omp_is_initial_device() && !omp_in_parallel());
      CHECK_EQ(omp_get_max_threads(), initial);
#pragma omp parallel num_threads(3)
      CHECK(omp_get_num_threads() == 2 && omp_get_level() == 1);
    }
    CHECK_EQ(omp_get_num_threads(), 2);
  }
}

static void a_deferred_region_has_its_own_copies(void) {
  struct { _Alignas(256) int values[100]; } data = {{7}};
  int seen = 0;
  omp_event_handle_t event;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task detach(event) depend(out : data)
    CHECK_EQ(seen, 0);
#pragma omp target update to(seen) nowait depend(in : data) depend(out : seen)
#pragma omp target firstprivate(data) map(tofrom : seen) nowait depend(inout : seen)
    seen = (uintptr_t)&data % 256 ? -1 : data.values[0]++;
    data.values[0] = 9;
    omp_fulfill_event(event);
  }
  CHECK(seen == 7 && data.values[0] == 9);
}

static void teams_take_turns(void) {
  int runs[5] = {0};
#pragma omp target teams num_teams(5) map(tofrom : runs)
  runs[omp_get_team_num()] += omp_get_num_teams();
  CHECK_ALL(runs, 5, 5);
}

static void memory_routines_serve_only_the_host(void) {
  int host = omp_get_initial_device(), from[3][4] = {{0}, {0, 1, 2}, {0, 3, 4}};
  int(*to)[3] = omp_target_alloc(sizeof(int[2][3]), host);
  CHECK(to && !omp_target_alloc(1, host + 1));
  CHECK_EQ(omp_target_memcpy(to, from, sizeof(int[2][3]), 0, 0, host, host), 0);
  size_t volume[] = {2, 2}, to_at[] = {0, 1}, from_at[] = {1, 1}, to_size[] = {2, 3}, from_size[] = {3, 4};
  CHECK_EQ(omp_target_memcpy_rect(to, from, sizeof(int), 2, volume, to_at, from_at, to_size, from_size, host, host), 0);
  CHECK(!memcmp(to, (int[]){0, 1, 2, 0, 3, 4}, sizeof(int[2][3])));
  volume[1] = SIZE_MAX;
  CHECK(omp_target_memcpy_rect(to, from, sizeof(int), 2, volume, to_at, from_at, to_size, from_size, host, host));
  omp_target_free(to, host);
}

int main(void) {
  a_region_starts_afresh();
  a_deferred_region_has_its_own_copies();
  teams_take_turns();
  memory_routines_serve_only_the_host();
}
