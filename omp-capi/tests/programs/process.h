// What the tests of processes, threads and memory share.
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "check.h"

// gcc asks the runtime for a lock around atomics on this. For `long double`, clang would call another library.
#ifdef __clang__
typedef double Wide;
#else
typedef long double Wide;
#endif

// Runs a region with a loop, tasks and a critical section, and checks its team and its results.
static inline void check_region(int threads) {
  int sum = 0, members = 0, tasks = 0;
#pragma omp parallel num_threads(threads)
  {
#pragma omp for schedule(dynamic) reduction(+ : sum)
    for (int i = 1; i <= 100; i++) sum += i;
#pragma omp task shared(tasks)
    bump(&tasks);
#pragma omp critical
    members++;
  }
  CHECK_EQ(sum, 5050);
  CHECK_EQ(members, threads);
  CHECK_EQ(tasks, threads);
}

// The status that a child exits with.
static inline int status_of(pid_t child) {
  int status;
  CHECK_EQ(waitpid(child, &status, 0), child);
  if (!WIFEXITED(status)) FAIL("a child ended with signal %d", WTERMSIG(status));
  return WEXITSTATUS(status);
}

// Calls `body` in a forked child, and returns the child's status.
static inline int in_child(void (*body)(void)) {
  pid_t child = fork();
  if (child == 0) body(), exit(0);
  return status_of(child);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, body, argument), 0);
  return thread;
}

// A number from /proc/self/status, such as "Threads:".
static inline long status_field(const char *key) {
  char line[256];
  FILE *file = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, file))
    if (!strncmp(line, key, strlen(key))) return fclose(file), atol(line + strlen(key));
  FAIL("no field %s", key);
}

static inline long heap_kilobytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (long)((heap.uordblks + heap.hblkhd) >> 10);
}

#define CHECK_AT_MOST(actual, limit) \
  do { \
    long actual_ = (actual), limit_ = (limit); \
    if (actual_ > limit_) FAIL("%s is %ld, above %ld", #actual, actual_, limit_); \
  } while (0)
