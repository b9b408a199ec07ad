#include "../own_tool.h"

static int created, waits_for[8], doacross_events;

static void create(ompt_data_t *parent, void *frame, ompt_data_t *task) { task->value = created++; }
static void edge(ompt_data_t *source, ompt_data_t *sink) { waits_for[sink->value] |= 1 << source->value; }

static void dependences(ompt_data_t *task, const ompt_dependence_t *list, int count) {
  if (list->dependence_type == ompt_dependence_type_sink || list->dependence_type == ompt_dependence_type_source)
    bump(&doacross_events);
}

static void attach(void) { ON(task_create, create), ON(task_dependence, edge), ON(dependences, dependences); }

int main(void) {
  int item;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    for (int i = 0; i < 2; i++) {
#pragma omp task depend(in : item)
      await(&waits_for[4], 12);
    }
    for (int i = 0; i < 2; i++) {
#pragma omp task depend(mutexinoutset : item)
      item = i;
    }
#pragma omp taskwait depend(in : item)
  }
  CHECK(waits_for[0] == 0 && waits_for[1] == 0 && waits_for[2] == 3 && waits_for[3] == 3 && waits_for[4] == 12);

  for (int size = 1; size <= 2; size++, doacross_events = 0) {
#pragma omp parallel for ordered(1) num_threads(size)
    for (int i = 0; i < 4; i++) {
#pragma omp ordered depend(sink : i - 1)
#pragma omp ordered depend(source)
    }
    CHECK_EQ(doacross_events, 3 + 4);
  }
}
