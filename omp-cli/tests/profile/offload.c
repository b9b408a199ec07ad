// Five times, copies 3000 bytes to a device and 1000 back.
int main(void) {
  char in[2000] = {1}, both[1000] = {0};
  for (int turn = 0; turn < 5; turn++) {
#pragma omp target map(to : in) map(tofrom : both)
#pragma omp parallel for num_threads(2) // [on the device]
    for (int i = 0; i < 1000; i++) both[i] += in[i];
  }
  return both[0] != 5;
}
