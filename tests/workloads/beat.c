// beat NANOSECONDS: spends 30% of each such period of the clock in early() and 70% in late(), for 2 s of CPU time.
#include <stdlib.h>
#include <time.h>

static inline __attribute__((always_inline)) long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000L + t.tv_nsec;
}

__attribute__((noipa)) void early(long until) {
  while (now() < until) continue;
}

__attribute__((noipa)) void late(long until) {
  while (now() < until) continue;
}

int main(int argc, char** argv) {
  const long period = atol(argv[argc - 1]);
  long start = now();
  while (clock() < 2 * CLOCKS_PER_SEC) {
    for (int turn = 0; turn < 100; ++turn) {
      early(start + period * 3 / 10);
      late(start + period);
      start += period;
    }
  }
  return 0;
}
