int main(void) {
  int threads = 0;
  for (volatile int i = 0; i < 3; i++) {
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
  }
  return threads != 6;
}
