// The constructs that the other groups leave out: nanoseconds per construct, with empty bodies.
#include "harness.h"

static void sections(long n) {
  #pragma omp parallel
  for (long i = 0; i < n; i++) {
    #pragma omp sections
    {
      count();
      #pragma omp section
      count();
      #pragma omp section
      count();
    }
  }
  CHECK(take_count() == 3 * n);
}

static void single_nowait(long n) {
  #pragma omp parallel
  for (long i = 0; i < n; i++) {
    #pragma omp single nowait
    count();
  }
  CHECK(take_count() == n);
}

// A team of one starts a full team, as a library does when its caller has turned its own region off.
static void team_in_serial_region(long n) {
  for (long i = 0; i < n; i++) {
    #pragma omp parallel num_threads(1)
    #pragma omp parallel
    count();
  }
  CHECK(take_count() == n * omp_get_max_threads());
}

static void nested_teams(long n) {
  omp_set_max_active_levels(2);
  long members = 0;
  #pragma omp parallel num_threads(2) reduction(+ : members)
  for (long i = 0; i < n; i++) {
    #pragma omp parallel num_threads(2) reduction(+ : members)
    members++;
  }
  CHECK(members == 4 * n);
}

static void league(long n) {
  for (long i = 0; i < n; i++) {
    long sum = 0;
    #pragma omp teams distribute parallel for num_teams(2) reduction(+ : sum)
    for (int j = 0; j < 64; j++) sum += j;
    CHECK(sum == 2016);
  }
}

static void many_captures(long n) {
  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, j = 9, k = 10, l = 11, m = 12, o = 13, p = 14, q = 15;
  for (long i = 0; i < n; i++) {
    #pragma omp parallel
    tally[omp_get_thread_num()].n += a + b + c + d + e + f + g + h + j + k + l + m + o + p + q;
  }
  CHECK(take_count() == 120 * n * omp_get_max_threads());
}

static long mine;
#pragma omp threadprivate(mine)

static void threadprivate_copyin(long n) {
  for (long i = 0; i < n; i++) {
    mine = i;
    #pragma omp parallel copyin(mine)
    CHECK(mine == i);
  }
}

static void array_reduction(long n) {
  enum { BINS = 64 };
  long bins[BINS] = {0};
  for (long i = 0; i < n; i++) {
    #pragma omp parallel for reduction(+ : bins)
    for (int j = 0; j < BINS; j++) bins[j]++;
  }
  CHECK(bins[0] == n && bins[BINS - 1] == n);
}

static void parallel_dynamic(long n) {
  for (long i = 0; i < n; i++) {
    #pragma omp parallel for schedule(dynamic, 2)
    for (int j = 0; j < 100; j++) count();
  }
  CHECK(take_count() == 100 * n);
}

static void runtime_schedule(long n) {
  omp_set_schedule(omp_sched_dynamic, 4);
  #pragma omp parallel
  for (long i = 0; i < n; i++) {
    #pragma omp for schedule(runtime)
    for (int j = 0; j < 2000; j++) count();
  }
  CHECK(take_count() == 2000 * n);
}

static void ordered_dynamic(long n) {
  long next = 0;
  #pragma omp parallel for ordered schedule(dynamic)
  for (long i = 0; i < n; i++) {
    #pragma omp ordered
    CHECK(next++ == i);
  }
}

static void nest_lock(long n) {
  #pragma omp parallel
  {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    for (long i = 0; i < n; i++) {
      omp_set_nest_lock(&lock), omp_set_nest_lock(&lock);
      omp_unset_nest_lock(&lock), omp_unset_nest_lock(&lock);
    }
    CHECK(omp_test_nest_lock(&lock) == 1);
    omp_unset_nest_lock(&lock);
    omp_destroy_nest_lock(&lock);
  }
}

static void lock_contended(long n) {
  long sum = 0;
  omp_lock_t lock;
  omp_init_lock(&lock);
  #pragma omp parallel
  for (long i = 0; i < n; i++) omp_set_lock(&lock), sum++, omp_unset_lock(&lock);
  omp_destroy_lock(&lock);
  CHECK(sum == n * omp_get_max_threads());
}

static void large_payload(long n) {
  struct { long words[128]; } payload = {{1}};
  #pragma omp parallel
  #pragma omp single
  for (long i = 0; i < n; i++) {
    #pragma omp task firstprivate(payload)
    tally[omp_get_thread_num()].n += payload.words[0];
  }
  CHECK(take_count() == n);
}

static void task_batches(long n) {
  #pragma omp parallel
  #pragma omp single
  for (long i = 0; i < n; i++) {
    for (int j = 0; j < 16; j++) {
      #pragma omp task
      count();
    }
    #pragma omp taskwait
  }
  CHECK(take_count() == 16 * n);
}

static void taskgroups(long n) {
  #pragma omp parallel
  for (long i = 0; i < n; i++) {
    #pragma omp taskgroup
    {
      #pragma omp task
      count();
    }
  }
  CHECK(take_count() == n * omp_get_max_threads());
}

static void tasks_then_barrier(long n) {
  #pragma omp parallel
  for (long i = 0; i < n; i++) {
    #pragma omp task
    count();
    #pragma omp barrier
  }
  CHECK(take_count() == n * omp_get_max_threads());
}

static void prioritized_tasks(long n) {
  #pragma omp parallel
  #pragma omp single
  for (long i = 0; i < n; i++) {
    #pragma omp task priority(i % 4)
    count();
  }
  CHECK(take_count() == n);
}

static long untied_leaves(long n) {
  if (n < 2) return n;
  long left, right;
  #pragma omp task untied shared(left)
  left = untied_leaves(n / 2);
  #pragma omp task untied shared(right) final(n < 64)
  right = untied_leaves(n - n / 2);
  #pragma omp taskwait
  return left + right;
}

static void untied_tree(long n) {
  #pragma omp parallel
  #pragma omp single
  CHECK(untied_leaves(n) == n);
}

static void cancellation_points(long n) {
  #pragma omp parallel
  #pragma omp for
  for (long i = 0; i < n; i++) {
    #pragma omp cancel for if (i < 0)
    count();
    #pragma omp cancellation point for
  }
  CHECK(take_count() == n);
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"sections", sections}, {"single_nowait", single_nowait}, {"team_in_serial_region", team_in_serial_region},
      {"nested_teams", nested_teams}, {"league", league}, {"many_captures", many_captures},
      {"threadprivate_copyin", threadprivate_copyin}, {"array_reduction", array_reduction},
      {"parallel_dynamic", parallel_dynamic}, {"runtime_schedule", runtime_schedule},
      {"ordered_dynamic", ordered_dynamic}, {"nest_lock", nest_lock}, {"lock_contended", lock_contended},
      {"large_payload", large_payload}, {"task_batches", task_batches}, {"taskgroups", taskgroups},
      {"tasks_then_barrier", tasks_then_barrier}, {"prioritized_tasks", prioritized_tasks},
      {"untied_tree", untied_tree}, {"cancellation_points", cancellation_points}, {0}};
  return run_cases(argc, argv, cases);
}
