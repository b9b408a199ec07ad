// Constructs under a tool that has every callback set and empty. libgomp has no tool interface, so it fails these.
#include "harness.h"

// Enough of omp-tools.h, which gcc lacks.
typedef void (*Callback)(void);
typedef int (*SetCallback)(int event, Callback);
typedef struct {
  int (*initialize)(Callback (*lookup)(const char *), int device, void *data);
  Callback finalize;
  long data;
} Tool;
enum { LAST_CALLBACK = 37 };

static int is_attached;

static void empty(void) {}

static int initialize(Callback (*lookup)(const char *), int device, void *data) {
  for (int event = 1; event <= LAST_CALLBACK; event++) ((SetCallback)lookup("ompt_set_callback"))(event, empty);
  return is_attached = 1;
}

Tool *ompt_start_tool(unsigned version, const char *runtime) {
  static Tool tool = {initialize, empty};
  return &tool;
}

static void parallel(long n) {
  for (long i = 0; i < n; i++) {
#pragma omp parallel
    count();
  }
  CHECK(is_attached && take_count() == n * omp_get_max_threads());
}

static void barrier(long n) {
#pragma omp parallel
  for (long i = 0; i < n; i++) {
    count();
#pragma omp barrier
  }
  CHECK(is_attached && take_count() == n * omp_get_max_threads());
}

static void produce(long n) {
  for (long i = 0; i < n; i++) {
#pragma omp task
    count();
  }
}

static void one_producer(long n) {
#pragma omp parallel
#pragma omp single
  produce(n);
  CHECK(is_attached && take_count() == n);
}

static void all_produce(long n) {
#pragma omp parallel
  produce(n);
  CHECK(is_attached && take_count() == n * omp_get_max_threads());
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"parallel", parallel}, {"barrier", barrier}, {"one_producer", one_producer}, {"all_produce", all_produce}, {0}};
  return run_cases(argc, argv, cases);
}
