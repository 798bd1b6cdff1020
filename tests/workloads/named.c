/* named SECONDS: spends that much CPU time in one function, whose name is set with -DNAME. */
#include <stdlib.h>
#include <time.h>

__attribute__((noipa)) void NAME(double seconds) {
  while (clock() < seconds * CLOCKS_PER_SEC)
    for (volatile int i = 0; i < 1000000; i++) {
    }
}

int main(int argc, char** argv) {
  NAME(atof(argv[argc - 1]));
  return 0;
}
