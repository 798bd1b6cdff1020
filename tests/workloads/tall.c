// Stacks that no copy can hold: tall many-frames | one-frame | endless [SECONDS].
// With 0 seconds it sleeps a few times instead, each in code that has not run before.
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <time.h>

#define KEEP __attribute__((noipa))

enum { kFrames = 300, kFrame = 1024, kLargeFrame = 120 << 10, kEndlessFrames = 2000 };

static volatile unsigned long sink;
static long seconds = 1;

KEEP void nap(void) {
  const struct timespec moment = {.tv_nsec = 1000000};
  nanosleep(&moment, NULL);
  poll(NULL, 0, 1);
  pselect(0, NULL, NULL, NULL, &moment, NULL);
  ++sink;
}

KEEP void spin(void) {
  if (seconds == 0) nap();
  for (const clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;)
    for (int round = 0; round < 1000000; ++round) sink += round;
}

KEEP void climb(int left) {
  volatile char room[kFrame];
  room[0] = 1;
  left > 1 ? climb(left - 1) : spin();
  sink += room[0];
}

KEEP void large_frame(void) {
  volatile char room[kLargeFrame];
  room[0] = 1;
  spin();
  sink += room[0];
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (argc > 2) seconds = atol(argv[2]);
  if (strcmp(argv[1], "one-frame") == 0)
    large_frame();
  else
    climb(strcmp(argv[1], "endless") == 0 ? kEndlessFrames : kFrames);
  return sink == 0;
}
