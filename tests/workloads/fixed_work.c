/* A fixed amount of work, split 60:30:10, to compare between builds. -DHEAVY=N sets the first part, in hundredths. */
#include <stdlib.h>

#ifndef HEAVY
#define HEAVY 60
#endif

#define PART(name, hundredths)                                                                  \
  __attribute__((noinline, noipa)) long name(long state, long unit) {                           \
    for (long i = 0; i < (hundredths)*unit; i++) __asm__ volatile("imul %0, %0" : "+r"(state)); \
    return state;                                                                               \
  }

PART(heavy, HEAVY)
PART(medium, 30)
PART(light, 10)

int main(void) {
  long state = 3;
  for (int round = 0; round < 8000; round++) {
    // Rounds of one length can fall in step with a sampling timer. These are the same in every run.
    const long unit = 1000 + rand() % 2000;
    state = light(medium(heavy(state, unit), unit), unit);
  }
  return state == 0;
}
