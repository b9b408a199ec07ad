// For programs that are their own tool. Each defines `attach`, which sets its callbacks.
#pragma once
#define _GNU_SOURCE
#include <omp-tools.h>
#include <pthread.h>
#include <signal.h>

#include "../programs/check.h"

static ompt_function_lookup_t lookup;
static void attach(void);
static void (*on_finalize)(void);

#define ROUTINE(name) ((name##_t)lookup(#name))
#define ON(event, callback) ROUTINE(ompt_set_callback)(ompt_callback_##event, (ompt_callback_t)(callback))

static int initialize(ompt_function_lookup_t given, int device, ompt_data_t *data) {
  lookup = given;
  data->value = 7;
  attach();
  return 1;
}

static void finalize(ompt_data_t *data) {
  CHECK_EQ(data->value, 7);
  if (on_finalize) on_finalize();
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}
