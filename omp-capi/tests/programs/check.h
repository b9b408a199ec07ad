// What the C and C++ test programs share. None of it calls the runtime.
#pragma once
#include <limits.h>
#include <omp.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TEAM 64
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

// Ends the process immediately, since the other threads may be waiting for this one.
#define FAIL(format, ...) (fprintf(stderr, "%s:%d: " format "\n", __FILE__, __LINE__, __VA_ARGS__), _exit(1))
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_EQ(actual, expected) \
  do { \
    long long actual_ = (long long)(actual), expected_ = (long long)(expected); \
    if (actual_ != expected_) FAIL("%s is %lld, not %lld", #actual, actual_, expected_); \
  } while (0)

// Checks that the first `length` counters all hold `expected`, and clears them.
#define CHECK_ALL(counters, length, expected) \
  for (long at_ = 0; at_ < (long)(length); (counters)[at_++] = 0) \
    if ((counters)[at_] != (expected)) \
    FAIL("%s[%ld] is %ld, not %ld", #counters, at_, (long)(counters)[at_], (long)(expected))

// Adds one and returns the old value.
static inline int bump(int *counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST); }
static inline int peek(const int *counter) { return __atomic_load_n(counter, __ATOMIC_SEQ_CST); }
static inline void await(const int *counter, int at_least) {
  while (peek(counter) < at_least) sched_yield();
}

// Adds one in a way that loses updates unless the caller has the counter to itself.
static inline void bump_unprotected(volatile int *counter) {
  int old = *counter;
  if (old % 16 == 0) sched_yield();
  *counter = old + 1;
}

// A repeatable number below `limit`.
static inline unsigned draw(uint64_t *state, unsigned limit) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (unsigned)(*state >> 33) % limit;
}

// Runs `action` in a child, and checks its exit status and that its standard error holds `text`.
static inline void check_child(void (*action)(void), int status, const char *text) {
  char output[4096] = "";
  FILE *file = tmpfile();
  if (fork() == 0) dup2(fileno(file), 2), action(), exit(0);
  int result;
  wait(&result);
  rewind(file);
  size_t length = fread(output, 1, sizeof output - 1, file);
  if (!WIFEXITED(result) || WEXITSTATUS(result) != status || (*text ? !strstr(output, text) : length > 0))
    FAIL("expected status %d and \"%s\", but got %#x and \"%s\"", status, text, result, output);
  fclose(file);
}
