// Choosing devices, what a region sees of OpenMP, target tasks, and the memory routines. It takes the number of devices.
#include "check.h"

void *omp_target_memset(void *, int, size_t, int);
void *omp_target_memset_async(void *, int, size_t, int, int, omp_depend_t *);

static int devices_in_constructor;
__attribute__((constructor(0))) static void before_registration(void) { devices_in_constructor = omp_get_num_devices(); }

static void regions_run_where_they_are_sent(int devices) {
  for (int device = 0; device <= devices; device++) {
    int by_clause = -9, by_default = -9;
#pragma omp target teams distribute parallel for device(device) num_teams(3) map(by_clause) reduction(max : by_clause)
    for (int i = 0; i < 64; i++) by_clause = omp_get_device_num();
    omp_set_default_device(device);
#pragma omp target map(by_default)
#pragma omp task shared(by_default)
    by_default = omp_get_device_num();
    CHECK(by_clause == device && by_default == device && omp_get_device_num() == devices);
  }
  omp_set_default_device(0);
}

static void a_region_starts_afresh(void) {
#pragma omp parallel num_threads(2)
  {
    int level, threads;
#pragma omp target map(from : level, threads) thread_limit(3)
    {
      level = omp_get_level() + omp_get_thread_num();
#pragma omp parallel num_threads(5)
#pragma omp masked
      threads = omp_get_num_threads();
    }
    CHECK(level == 0 && threads <= 3);
  }
}

// The first task cannot start until its creator has gone on, so running any of them inline would hang.
static void nowait_constructs_are_deferred_and_keep_their_order(void) {
  int x = 0, gate;
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : gate)
    x = 1;
#pragma omp target enter data map(to : x) nowait depend(in : gate) depend(out : x)
    for (int i = 0; i < 20; i++) {
#pragma omp target map(alloc : x) nowait depend(inout : x)
      x = x * 2 + i % 2;
    }
#pragma omp target exit data map(from : x) nowait depend(inout : x)
    CHECK(!omp_target_is_present(&x, 0));
    omp_fulfill_event(event);
  }
  CHECK_EQ(x, 0x155555);
}

static void copies_go_between_any_two_devices(int host) {
  char text[] = "abcdef", back[7] = {0}, *first = omp_target_alloc(7, 0), *second = omp_target_alloc(7, 1);
  CHECK(!omp_target_memcpy(first, text, 7, 0, 0, 0, host) && !omp_target_memcpy(second, first, 4, 1, 2, 1, 0));
  CHECK(omp_target_memset(second, 'x', 1, 1) == second && !omp_target_memcpy(back, second, 5, 0, 0, -1, 1));
  CHECK(!strcmp(back, "xcdef") && !omp_target_alloc(0, 0) && !omp_target_alloc(SIZE_MAX / 2, 0));
  CHECK(!omp_target_is_accessible(text, 7, 0) && omp_target_is_accessible(text, 7, host));
  omp_target_free(first, 0), omp_target_free(second, 1);
}

static void rectangles_are_copied_in_order_of_their_dependences(int host) {
  int source[3][4][5], result[2][3][5], *middle = omp_target_alloc(sizeof result, 0), gate;
  for (int i = 0; i < 60; i++) source[i / 20][i / 5 % 4][i % 5] = i;
  CHECK(omp_target_memcpy_rect(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, host) >= 3);
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : gate)
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : gate)
    gate = 0;
    size_t volume[] = {2, 2, 5}, to[] = {0, 1, 0}, from[] = {1, 2, 0}, small[] = {2, 3, 5}, large[] = {3, 4, 5};
    omp_target_memset_async(middle, 0, sizeof result, 0, 1, &order);
    CHECK(!omp_target_memcpy_rect_async(middle, source, sizeof(int), 3, volume, to, from, small, large, 0, host, 1, &order));
    CHECK(!omp_target_memcpy_async(result, middle, sizeof result, 0, 0, host, 0, 1, &order));
    memset(volume, 0, sizeof volume);
    source[2][3][4] = -1;
    omp_fulfill_event(event);
  }
  for (int i = 0; i < 30; i++) {
    int plane = i / 15, row = i / 5 % 3;
    CHECK_EQ(result[plane][row][i % 5], row ? source[plane + 1][row + 1][i % 5] : 0);
  }
  omp_target_free(middle, 0);
}

static void associated_memory_stays_mapped(int host) {
  int x = 1, *storage = omp_target_alloc(2 * sizeof x, 0);
  for (int twice = 0; twice < 2; twice++) CHECK(!omp_target_associate_ptr(&x, storage, sizeof x, sizeof x, 0));
#pragma omp target map(x)
  x = 7;
#pragma omp target exit data map(delete : x)
  CHECK(x == 1 && omp_get_mapped_ptr(&x, 0) == storage + 1 && !omp_get_mapped_ptr(&x, 1));
  CHECK(!omp_target_disassociate_ptr(&x, 0) && !omp_target_is_present(&x, 0) && omp_target_is_present(&x, host));
  omp_target_memcpy(&x, storage, sizeof x, 0, sizeof x, host, 0);
  CHECK_EQ(x, 7);
}

int main(int count, char **words) {
  int devices = atoi(words[1]);
  CHECK(devices_in_constructor == devices && omp_get_initial_device() == devices);
  regions_run_where_they_are_sent(devices);
  if (devices < 2) return 0;
  CHECK_EQ(omp_get_device_from_uid(omp_get_uid_from_device(1)), 1);
  a_region_starts_afresh();
  nowait_constructs_are_deferred_and_keep_their_order();
  copies_go_between_any_two_devices(devices);
  rectangles_are_copied_in_order_of_their_dependences(devices);
  associated_memory_stays_mapped(devices);
}
