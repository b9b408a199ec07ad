// Stands in for NVIDIA's driver, as far as it says how many GPUs there are.
#include <stdlib.h>

int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { return *count = getenv("GPUS") ? atoi(getenv("GPUS")) : 1, 0; }
