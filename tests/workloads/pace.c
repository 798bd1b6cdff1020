/* Programs whose wakeups are known in advance.
 *   pace pipes COUNT   threads "left" and "right", on any CPUs, pass a byte to and fro COUNT times
 *   pace naps COUNT    sleeps for 2 ms, COUNT times, so that only a timer wakes it
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int there[2], back[2];
static long count;

static void* right(void* unused) {
  char byte;
  prctl(PR_SET_NAME, "right");
  for (long i = 0; i < count; i++)
    if (read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1) exit(1);
  return unused;
}

static int pipes(void) {
  pthread_t other;
  char byte = 0;
  prctl(PR_SET_NAME, "left");
  if (pipe(there) || pipe(back) || pthread_create(&other, NULL, right, NULL)) return 1;
  for (long i = 0; i < count; i++)
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) return 1;
  return pthread_join(other, NULL);
}

int main(int argc, char** argv) {
  if (argc != 3) return fputs("usage: see the top of pace.c\n", stderr), 2;
  count = atol(argv[2]);
  if (strcmp(argv[1], "pipes") == 0) return pipes();
  prctl(PR_SET_NAME, "napper");
  for (long i = 0; i < count; i++) usleep(2000);
  return 0;
}
