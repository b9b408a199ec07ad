// A detached task completes when its body has ended and its event is fulfilled, in either order, by any thread.
#include "check.h"
#include <pthread.h>

struct job {
  omp_event_handle_t event;
  int fulfilled;
  pthread_t thread;
};

static void *fulfill_later(void *argument) {
  struct job *job = argument;
  usleep(2000);
  bump(&job->fulfilled);
  omp_fulfill_event(job->event);
  return NULL;
}

static void start(struct job *job) {
  omp_event_handle_t event;
#pragma omp task detach(event) depend(out : job[0])
  {
    job->event = event;
    CHECK_EQ(pthread_create(&job->thread, NULL, fulfill_later, job), 0);
  }
}

int main(void) {
  struct job jobs[5] = {0};
  int ran = 0;
#pragma omp parallel
  {
#pragma omp single
    {
      omp_event_handle_t event;
#pragma omp task detach(event)
      {
        omp_fulfill_event(event);
        bump(&ran);
      }
      start(&jobs[0]);
#pragma omp taskwait
      CHECK(peek(&jobs[0].fulfilled) && ran == 1);
#pragma omp taskgroup
      start(&jobs[1]);
      CHECK(peek(&jobs[1].fulfilled));
      start(&jobs[2]);
#pragma omp task depend(in : jobs[2])
      CHECK(peek(&jobs[2].fulfilled));
      start(&jobs[3]);
    }
    CHECK(peek(&jobs[3].fulfilled));
#pragma omp masked
    start(&jobs[4]);
  }
  CHECK(peek(&jobs[4].fulfilled));
  for (int i = 0; i < LENGTH(jobs); i++) pthread_join(jobs[i].thread, NULL);
}
