// Calls a library that uses OpenMP. With an argument it also has serial work, and checks that nothing disturbs that.
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>

int for_team(int first, int second);

// The two have frames of one size, so only their return addresses tell them apart.
static void smooth(void) { for_team(0, 30); } // [smooth]
static void scale(void) { for_team(1, 1); }   // [scale]

static void compute(void) {
  while (clock() < CLOCKS_PER_SEC * 6 / 10)
    for (volatile int i = 0; i < 1000000; i++) {}
}

// A signal, or a debugger's stop, would end this call early.
static int await_input(void) { return epoll_wait(epoll_create(1), &(struct epoll_event){0}, 1, 600); }

// The C library catches some real-time signals by itself.
static int has_handlers_or_tracer(void) {
  char line[256];
  unsigned long long caught = 0, tracer = 0;
  for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
    sscanf(line, "SigCgt: %llx", &caught), sscanf(line, "TracerPid: %llu", &tracer);
  return caught & ~(3ull << 31) || tracer;
}

int main(int argc, char **argv) {
  if (argc > 1) compute();
  for (int i = 0; i < 10; i++) smooth(), scale(), scale();
  if (argc > 1 && await_input() == 0 && !has_handlers_or_tracer()) printf("undisturbed");
}
