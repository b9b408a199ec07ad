// gcc's map kinds, on any device with memory of its own.
#include "check.h"

#define IS_MAPPED(address) omp_target_is_present(address, omp_get_default_device())

static void the_device_has_memory_of_its_own(void) {
  int sent = 1, fetched = 1, scratch = 1, both[3] = {1, 2, 3}, by_value = 4;
  struct { double x[5]; } private = {{5}};
#pragma omp target map(to : sent) map(from : fetched) map(alloc : scratch) firstprivate(private)
  fetched = sent + by_value + private.x[0], sent = scratch = by_value = private.x[0] = 9, both[2]++;
  CHECK(sent == 1 && fetched == 10 && scratch == 1 && both[2] == 4 && by_value == 4 && private.x[0] == 5);
  CHECK(!IS_MAPPED(&sent));
}

static void counts_decide_what_is_copied(void) {
  int x[2] = {1, 1};
#pragma omp target enter data map(to : x)
#pragma omp target enter data map(to : x)
  x[0] = x[1] = 2;
#pragma omp target map(always, to : x[0 : 1])
  x[0] *= 10;
#pragma omp target exit data map(from : x)
  CHECK(x[0] == 2 && IS_MAPPED(x));
#pragma omp target update from(x)
  CHECK(x[0] == 20 && x[1] == 1);
#pragma omp target enter data map(to : x)
#pragma omp target exit data map(delete : x)
  CHECK(!IS_MAPPED(x));
}

static void data_constructs_nest_across_devices(void) {
  int outer = 1, on_host = 1;
#pragma omp target data map(outer)
  {
#pragma omp target data map(on_host) if (0)
#pragma omp target map(outer)
    outer = 2;
    CHECK(outer == 1 && IS_MAPPED(&outer) && !IS_MAPPED(&on_host));
  }
  CHECK(outer == 2 && !IS_MAPPED(&outer));
}

static void members_are_mapped_together(void) {
  struct { int skipped[50], in, gap; _Alignas(128) int out; } s = {.in = 5, .gap = 6};
#pragma omp target map(to : s.in) map(from : s.out)
  {
    void *volatile address = &s.out;
    s.out = s.in + (uintptr_t)address % 32, s.in = 0;
  }
  CHECK(s.in == 5 && s.gap == 6 && s.out == 5);
#pragma omp target enter data map(alloc : s.in, s.out)
#pragma omp target exit data map(release : s)
  CHECK(!IS_MAPPED(&s.in));
}

static void pointers_are_attached_and_detached(void) {
  int data[4] = {1, 2, 3, 4};
  struct { int length, *data; } v = {4, data};
  uintptr_t seen;
#pragma omp target data map(v)
  {
#pragma omp target map(v.data[1 : 2])
    v.data[2] *= v.length++;
#pragma omp target map(from : seen)
    seen = (uintptr_t)v.data;
  }
  CHECK(data[2] == 12 && v.length == 5 && v.data == data && seen == (uintptr_t)data);
}

static void pointers_are_translated(void) {
  int a[4] = {0}, *p = a, other, *absent = &other, *own = omp_target_alloc(4, omp_get_default_device()), is_null;
#pragma omp target data map(a)
  {
#pragma omp target map(from : is_null)
    p[1] = 1, is_null = !absent;
    int *end = a + 4;
#pragma omp target data use_device_ptr(p, end)
    {
      CHECK(p != a && end == p + 4);
#pragma omp target is_device_ptr(p, own)
      p[2] = *own = 2;
    }
  }
  CHECK(a[1] == 1 && a[2] == 2 && is_null == (__GNUC__ < 14));
  omp_target_free(own, omp_get_default_device());
}

// The compiler maps a temporary, and reads it as soon as the call returns.
static void a_deferrable_region_returns_its_scalars(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    int x = 1;
#pragma omp target defaultmap(tofrom : scalar) nowait
    x = 7;
#pragma omp taskwait
    CHECK_EQ(x, 7);
  }
}

#pragma omp declare target
int declared[2] = {1, 2}, *declared_pointer;
static void double_all(void) { declared[1] *= 2, declared_pointer[1] *= 2; }
#pragma omp end declare target

// A program that keeps both sides in step works whether or not the device can have its own copies.
static void declared_variables_keep_their_results(void) {
  int data[2] = {0, 5};
  declared[1] = 3, declared_pointer = data;
#pragma omp target enter data map(to : declared_pointer[0 : 2])
#pragma omp target map(always, tofrom : declared)
  double_all();
#pragma omp target exit data map(from : declared_pointer[0 : 2])
  CHECK(declared[1] == 6 && data[1] == 10 && declared_pointer == data);
}

static int lifelong = 1;

static void after_main(void) {
#pragma omp target data map(always, from : lifelong)
  {}
  CHECK_EQ(lifelong, 2);
}

// It comes before the program's GPU code is registered, and its first call has to find the devices.
__attribute__((constructor)) static void before_main(void) {
  void *first = omp_target_alloc(8, 0);
  CHECK(omp_get_num_devices() > 0 && first);
  omp_target_free(first, 0);
#pragma omp target enter data map(to : lifelong)
  atexit(after_main);
}

int main(int count, char **words) {
#pragma omp target map(lifelong)
  lifelong++;
  the_device_has_memory_of_its_own();
  counts_decide_what_is_copied();
  data_constructs_nest_across_devices();
  members_are_mapped_together();
  pointers_are_attached_and_detached();
  pointers_are_translated();
  a_deferrable_region_returns_its_scalars();
  if (count == 1) declared_variables_keep_their_results();
}
