// Builds that have their code at the same offsets, but frames of other sizes: -DNAME=function -DFRAME=bytes.
// With no arguments it runs its own function. Else each argument is a library to load, run and close.
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noipa)) static void NAME(void) {
  volatile char room[FRAME];
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;)
    for (int round = 0; round < 1000000; ++round) room[0] = (char)round;
  sink += room[0];
}

__attribute__((noipa)) void enter(void) {
  NAME();
  ++sink;
}

int main(int argc, char** argv) {
  if (argc == 1) enter();
  for (int index = 1; index < argc; ++index) {
    void* library = dlopen(argv[index], RTLD_NOW);
    if (!library) return 1;
    void (*function)(void) = (void (*)(void))dlsym(library, "enter");
    printf("%p\n", (void*)function);
    function();
    dlclose(library);
  }
  return 0;
}
