// Lambdas, reference members, and objects that are constructed on the device.
#include "check.h"

struct Counter {
  int value;
  Counter() : value(omp_is_initial_device() ? 100 : 200) {}
};
#pragma omp begin declare target
Counter counter;
#pragma omp end declare target

struct Scaler {
  int &factor;
  void apply(int *data) {
#pragma omp target map(to : factor) map(data[0 : 1])
    data[0] *= factor++;
  }
};

template <class Body> void run_mapped(Body body) {
#pragma omp target
  body();
}

template <class Body> void run_private(Body body) {
#pragma omp target firstprivate(body)
  body();
}

int main() {
  int seen = 0, factor = 3, data[2] = {5, 0}, *pointer = data;
#pragma omp target map(from : seen)
  seen = counter.value;
  CHECK(seen == 200 && counter.value == 100);

  Scaler{factor}.apply(data);
  CHECK(data[0] == 15 && factor == 3);

#pragma omp target data map(seen, data)
  {
    run_mapped([&seen, pointer] { pointer[1] += ++seen; });
    run_private([&seen, pointer] { pointer[1] += ++seen; });
    CHECK(seen == 200 && data[1] == 0);
  }
  CHECK(seen == 202 && data[1] == 403);
}
