// beat NANOSECONDS: spends 30% of each such period in early() and 70% in late(), for 2 s.
// It keeps time as a thread's sampling timer does, by its own CPU time, so its rhythm holds on a busy machine too.
#include <stdlib.h>
#include <time.h>

static const long kSecond = 1000000000L;

static inline __attribute__((always_inline)) long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec * kSecond + t.tv_nsec;
}

__attribute__((noipa)) void early(long until) {
  while (now() < until) continue;
}

__attribute__((noipa)) void late(long until) {
  while (now() < until) continue;
}

int main(int argc, char** argv) {
  const long period = atol(argv[argc - 1]);
  for (long start = now(); start < 2 * kSecond; start += period) {
    early(start + period * 3 / 10);
    late(start + period);
  }
  return 0;
}
