/* Spends its time in places that are hard to unwind from, always below `errand`.
 *   detours signal|vdso|plt|thread SECONDS
 *   detours dlopen SECONDS LIBRARY     LIBRARY is this file, built with -shared
 * SECONDS is CPU time.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noinline, noipa))

static volatile long sink;

FRAME void spin(void) {
  for (int i = 0; i < 2000000; i++) sink++;
}

FRAME void in_library(void) {
  for (int i = 0; i < 2000000; i++) sink++;
}

FRAME static void handler(int number) {
  spin();
  sink += number;
}

FRAME static void* errand(void* arguments) {
  char** argv = arguments;
  const char* mode = argv[1];
  signal(SIGUSR1, handler);
  struct timespec now;
  for (const clock_t end = clock() + atof(argv[2]) * CLOCKS_PER_SEC; clock() < end;) {
    if (!strcmp(mode, "signal")) {
      raise(SIGUSR1);
    } else if (!strcmp(mode, "vdso")) {
      for (int i = 0; i < 100000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
    } else if (!strcmp(mode, "plt")) {
      for (int i = 0; i < 1000000; i++) sink += (long)strchr(mode + (i & 1), 't');
#ifndef STATIC
    } else if (!strcmp(mode, "dlopen")) {
      void* library = dlopen(argv[3], RTLD_NOW);
      ((void (*)(void))dlsym(library, "in_library"))();
      dlclose(library);
#endif
    } else {
      spin();
    }
  }
  return NULL;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  if (strcmp(argv[1], "thread") != 0) return errand(argv) != NULL;
  pthread_t thread;
  pthread_create(&thread, NULL, errand, argv);
  return pthread_join(thread, NULL);
}
