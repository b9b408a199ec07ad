// Programs that mix tiny and long work, or whose tasks wait for each other: nanoseconds per run.
#include "sleepers.h"

// A dynamic loop of 10,000 items in which all are empty but sixteen long neighbours.
static double long_cluster(void) {
  set_cost(4100, 16, 60 * MS);
  start(16);
  dynamic_loop(MOST);
  return stop(16, 0);
}

// The same shape in a monotonic loop, whose chunks must be handed out in ascending order.
static double monotonic_cluster(void) {
  set_cost(4100, 16, 20 * MS);
  start(16);
  monotonic_loop(MOST);
  return stop(16, 0);
}

// One loop is run some hundred times with nothing to do, and then with its first quarter long.
static double brief_then_long(void) { return after_idle_passes(dynamic_loop, 4, 64, 5 * MS); }

// Each row needs the row before it only at its end, as in a decoder or a solver that waits on flags. The rows overlap
// only if neighbours go to different threads.
static double rows_in_order(void) {
  enum { ROWS = 640 };
  static atomic_int done[ROWS];
  start(16);
  #pragma omp parallel for schedule(dynamic)
  for (int r = 0; r < ROWS; r++) {
    nap(2 * MS);
    while (r && !done[r - 1]) doze(500);
    done[r] = 1;
  }
  return stop(ROWS, 0);
}

// A reader makes eight tiny tasks for each block, and one long one that depends on them. It must go on reading.
static double reader_pipeline(void) {
  static char block[64], part[64][8];
  start(16);
  #pragma omp parallel
  #pragma omp single
  for (int b = 0; b < 64; b++) {
    doze(MS / 2);
    for (int p = 0; p < 8; p++) {
      #pragma omp task depend(out : part[b][p])
      part[b][p] = 1;
    }
    doze(MS / 2);
    #pragma omp task depend(in : part[b][0], part[b][7]) depend(out : block[b])
    nap(15 * MS);
  }
  return stop(64, 79 * MS);
}

// A halo exchange after a round of tiny tasks: one task blocks in a receive, and the next one created sends to it.
static double receive_then_send(void) {
  static char tile[64], in, out;
  int ends[2];
  CHECK(!pipe(ends));
  start(4);
  #pragma omp parallel
  #pragma omp single
  for (int step = 0; step < 10 && now_ns() - began < TIMEOUT * 1e3; step++) {
    for (int i = 0; i < 64; i++) {
      #pragma omp task depend(out : tile[i])
      tile[i] = 1;
    }
    #pragma omp taskwait
    #pragma omp task depend(out : in)
    if (poll(&(struct pollfd){ends[0], POLLIN}, 1, TIMEOUT / MS) == 1) CHECK(read(ends[0], &in, 1) == 1);
    #pragma omp task depend(in : out)
    doze(5 * MS), write(ends[1], &out, 1);
    #pragma omp taskwait
  }
  return stop(0, 50 * MS);
}

// After a tree of tiny tasks come six long stages, each of which waits until all six are running.
static double stages_after_fine(void) {
  static atomic_int running;
  start(8);
  #pragma omp parallel
  #pragma omp single
  #pragma omp task
  {
    CHECK(fib(14) == 377);
    for (int i = 0; i < 6; i++) {
      #pragma omp task
      running++, wait_until(&running, 6), nap(50 * MS);
    }
  }
  return stop(6, 50 * MS);
}

// A graph of 10,000 tasks is built behind a first one, which waits until the creator has built it all.
static double gated_graph(void) {
  static char gate, result[MOST];
  static atomic_int is_built;
  start(4);
  #pragma omp parallel
  #pragma omp single
  {
    #pragma omp task depend(out : gate)
    wait_until(&is_built, 1), nap(50 * MS);
    for (int i = 0; i < MOST; i++) {
      #pragma omp task depend(in : gate)
      result[i] = 1;
    }
    is_built = 1;
  }
  return stop(1, 50 * MS);
}

// A taskloop in which every 64th iteration is 25 times as long as the others.
static double taskloop_spikes(void) {
  start(16);
  #pragma omp parallel
  #pragma omp single
  #pragma omp taskloop grainsize(1)
  for (int i = 0; i < 256; i++) nap(i % 64 == 63 ? 200 * MS : 8 * MS);
  return stop(256, 200 * MS);
}

// One thread makes long tasks with 16 kB of private data each, for a team of 128.
static double bulky_tasks(void) {
  struct { char bytes[16384]; } buffer = {0};
  start(128);
  #pragma omp parallel
  #pragma omp single
  for (int i = 0; i < 256; i++) {
    #pragma omp task firstprivate(buffer)
    nap(100 * MS + buffer.bytes[i]);
  }
  return stop(256, 0);
}

// Sixteen untied tasks on four threads each poll for 50 ms, and yield between polls so that they can overlap.
static double untied_pollers(void) {
  start(4);
  #pragma omp parallel
  #pragma omp single
  for (int i = 0; i < 16; i++) {
    #pragma omp task untied
    for (double end = now_ns() + 50e6; now_ns() < end; doze(50)) {
      #pragma omp taskyield
    }
  }
  return stop(0, 50 * MS);
}

// One thread seldom needs a lock that three others take all the time.
static double starved_lock(void) {
  static atomic_int turns;
  omp_lock_t lock;
  omp_init_lock(&lock);
  start(4);
  #pragma omp parallel
  while (turns < 20 && now_ns() - began < TIMEOUT * 1e3) {
    int is_rare = omp_get_thread_num() == 0;
    if (is_rare) doze(MS);
    omp_set_lock(&lock);
    if (is_rare) turns++; else doze(MS);
    omp_unset_lock(&lock);
  }
  return stop(0, 80 * MS);
}

// Processor time, not elapsed time. Each of 10,000 tasks with a priority waits for eight children that have none.
static double priority_scan(void) {
  if (!getenv("OMP_MAX_TASK_PRIORITY")) {
    setenv("OMP_MAX_TASK_PRIORITY", "1", 1);
    execl("/proc/self/exe", "cliffs", "priority_scan", (char *)NULL);
  }
  start(2);
  double before = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  #pragma omp parallel
  #pragma omp single
  for (int i = 0; i < MOST; i++) {
    #pragma omp task priority(1)
    {
      for (int child = 0; child < 8; child++) {
        #pragma omp task
        work(200), count();
      }
      #pragma omp taskwait
    }
  }
  CHECK(take_count() == 8 * MOST);
  return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before;
}

// Processor time. Thirty threads sleep in a taskwait while another queues tasks that none of them may run.
static double waiters_woken(void) {
  if (!getenv("OMP_WAIT_POLICY")) {
    setenv("OMP_WAIT_POLICY", "passive", 1);
    execl("/proc/self/exe", "cliffs", "waiters_woken", (char *)NULL);
  }
  static atomic_int waiting;
  int ends[2];
  CHECK(!pipe(ends));
  start(64);
  double took = 0;
  #pragma omp parallel
  #pragma omp single
  {
    for (int i = 0; i < 30; i++) {
      #pragma omp task
      {
        atomic_int has_started = 0;
        #pragma omp task shared(has_started)
        has_started = 1, poll(&(struct pollfd){ends[0], POLLIN}, 1, 5000);
        while (!has_started && now_ns() - began < TIMEOUT * 1e3) doze(5 * MS);
        waiting++;
        #pragma omp taskwait
      }
    }
    wait_until(&waiting, 30);
    double before = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < 200; i++) {
      doze(MS);
      #pragma omp task
      count();
    }
    took = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before;
    close(ends[1]);
  }
  CHECK(take_count() == 200);
  return took;
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      CASE(long_cluster), CASE(monotonic_cluster), CASE(brief_then_long), CASE(rows_in_order), CASE(reader_pipeline),
      CASE(receive_then_send), CASE(stages_after_fine), CASE(gated_graph), CASE(taskloop_spikes), CASE(bulky_tasks),
      CASE(untied_pollers), CASE(starved_lock), CASE(priority_scan), CASE(waiters_woken), {0}};
  return run_cases(argc, argv, cases);
}
