// threads: 2
#include <signal.h>

#include "process.h"

static void on_fault(int signal, siginfo_t *info, void *context) { _exit(1); }

int main(void) {
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  CHECK_EQ(sigaction(SIGSEGV, &action, NULL), 0);
#pragma omp parallel
  {
    stack_t stack;
    CHECK_EQ(sigaltstack(NULL, &stack), 0);
    CHECK(stack.ss_flags & SS_DISABLE);
  }
  CHECK_EQ(sigaction(SIGSEGV, NULL, &action), 0);
  CHECK(action.sa_sigaction == on_fault);
}
