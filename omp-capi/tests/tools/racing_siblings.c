// Archer sees the race only if two of these short tasks run on different threads.
int main(void) {
  int sum = 0;
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int term = 1; term <= 8; term++) {
#pragma omp task shared(sum)
    sum += term;
  }
  return sum == 0;
}
