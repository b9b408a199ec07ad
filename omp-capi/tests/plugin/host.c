// Opens and closes the library that it is given, and with that the runtime, from several threads.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *open_and_close(void *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library) fputs(dlerror(), stderr), exit(1);
  dlclose(library);
  return NULL;
}

int main(int argc, char **argv) {
  for (int i = 0; i < 5; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, open_and_close, argv[1]);
    pthread_join(thread, NULL);
    open_and_close(argv[1]);
  }
}
