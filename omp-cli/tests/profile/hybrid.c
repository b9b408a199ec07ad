// Each rank prints the size of its team and of its CPU mask, and the size of that mask joined with those of its threads.
// Rank 1 has 600 ms more to do.
#define _GNU_SOURCE
#include <mpi.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  cpu_set_t mask, used;
  sched_getaffinity(0, sizeof mask, &mask);
  used = mask;
  int provided, rank, threads = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  long own = 0, total = 0;
#pragma omp parallel reduction(+ : own, threads) // [hybrid]
  {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
#pragma omp critical
    CPU_OR(&used, &used, &allowed);
#pragma omp for
    for (int i = 0; i < 1000; i++) own += 1000 * rank + i;
    threads++;
    usleep(rank * 600000);
  }
  MPI_Allreduce(&own, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d: %d threads, %d CPUs, %d used, sum %ld\n", rank, threads, CPU_COUNT(&mask), CPU_COUNT(&used), total);
  return MPI_Finalize();
}
