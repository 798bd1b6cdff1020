/* A fixed amount of work, split 60:30:10, to compare between builds. -DHEAVY=N sets the first part, in hundredths. */
#ifndef HEAVY
#define HEAVY 60
#endif

#define PART(name, hundredths)                                                                   \
  __attribute__((noinline, noipa)) long name(long state) {                                       \
    for (long i = 0; i < (hundredths)*2000L; i++) __asm__ volatile("imul %0, %0" : "+r"(state)); \
    return state;                                                                                \
  }

PART(heavy, HEAVY)
PART(medium, 30)
PART(light, 10)

int main(void) {
  long state = 3;
  for (int round = 0; round < 8000; round++) state = light(medium(heavy(state)));
  return state == 0;
}
