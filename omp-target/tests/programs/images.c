// What a device takes from its image, and how it sizes a kernel. It suits both compilers, on a device with an image.
#include "check.h"

#pragma omp declare target
int declared = 1;
static int read_declared(void) { return declared; }
#pragma omp end declare target
int linked[4] = {1, 2, 3, 4};
#pragma omp declare target link(linked)

static void variables_are_the_devices_own(void) {
  int seen;
  declared = 50;
#pragma omp target map(linked) map(from : seen)
  declared += linked[3]++, seen = read_declared();
  CHECK(seen == 5 && declared == 50 && linked[3] == 5);
#pragma omp target update from(declared)
  CHECK_EQ(declared, 5);
}

#if defined __clang__ || __GNUC__ >= 14
int triple(int x) { return 3 * x; }
#pragma omp declare target enter(triple) indirect

// clang 22 leaves it to the program to ask its runtime for devices.
#if defined __clang__ && defined __NVPTX__
void *__llvm_omp_indirect_call_lookup(void *);
#pragma omp declare target enter(__llvm_omp_indirect_call_lookup)
#define ON_DEVICE(function) ((int (*)(int))__llvm_omp_indirect_call_lookup(function))
#else
#define ON_DEVICE(function) function
#endif

static void host_pointers_call_the_devices_functions(void) {
  int (*volatile source)(int) = triple, (*function)(int) = source, result;
#pragma omp target map(from : result) firstprivate(function)
  result = ON_DEVICE(function)(5);
  CHECK_EQ(result, 15);
}
#else
static void host_pointers_call_the_devices_functions(void) {}
#endif

static void the_device_knows_itself(void) {
  int number = -1, is_host = 1, teams = 0, threads = 0;
#pragma omp target teams num_teams(5) thread_limit(3) map(number, is_host, teams, threads)
#pragma omp parallel
  if (omp_get_team_num() + omp_get_thread_num() == 0)
    number = omp_get_device_num(), is_host = omp_is_initial_device(), teams = omp_get_num_teams(), threads = omp_get_num_threads();
  CHECK(number == 0 && !is_host && teams == 5 && threads >= 1 && threads <= 3);
}

static void reductions_repeat_at_any_length(void) {
  for (long length = 1; length < 20000000; length *= 7)
    for (int again = 0; again < 3; again++) {
      long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(sum)
      for (long i = 0; i < length; i++) sum += i;
      CHECK_EQ(sum, length * (length - 1) / 2);
    }
}

#ifdef __clang__
#pragma omp declare target
int order;
__attribute__((constructor(300))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(200))) static void first(void) { order = order * 10 + 1; }
#pragma omp end declare target

static void constructors_have_run_in_order(void) {
  order = 0;
#pragma omp target update from(order)
  CHECK_EQ(order, 12);
}
#else
static void constructors_have_run_in_order(void) {}
#endif

int main(void) {
  variables_are_the_devices_own();
  host_pointers_call_the_devices_functions();
  the_device_knows_itself();
  reductions_repeat_at_any_length();
  constructors_have_run_in_order();
}
