/* Programs whose right profile is known in advance.
 *   truth split SECONDS   CPU time is 60% in heavy, 30% in medium, 10% in light, each under burn
 *   truth deep SECONDS    all CPU time is in leaf, under 100 frames of descend (about 26 KiB of stack)
 *   truth rounds COUNT    as deep, but for a fixed amount of work however slow the machine is
 *   truth nap SECONDS     wall time is half on the CPU in light, half asleep in nap; with -v after it, prints the
 *                         seconds in nap, as a machine that is itself kept waiting does not keep to the halves
 *   truth files DIR       1,000 writes and 500 reads of DIR/a.log, 4,096 bytes each;
 *                         10 pwrites of 100 bytes to DIR/sub/a.log at offsets 0, 1000, ... 9000
 *   truth io FILE COUNT   COUNT pairs of a 64-byte pwrite and pread, as fast as possible
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noipa))
/* The barrier keeps the count from being worked out before a function's first instruction, which tests know. */
#define SPIN(n)                                                               \
  __asm__ volatile("" : "+r"(state) : : "memory");                            \
  for (unsigned long left = (n) / 1000 * stretch_permille; left != 0; left--) \
  __asm__ volatile("imul %0, %0" : "+r"(state))

/* A round of split would take about a millisecond, fall in step with the sampling timer, and show heavy at anything
 * from 0% to 100%. So each round is stretched, by a different factor between 4 and 8. */
static unsigned long stretch_permille = 1000;
static void stretch_next_round(void) {
  static unsigned seed = 1;
  seed = seed * 1664525 + 1013904223;
  stretch_permille = 4000 + (seed >> 16) % 4000;
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

FRAME long heavy(long state) {
  SPIN(600000);
  return state;
}
FRAME long medium(long state) {
  SPIN(300000);
  return state;
}
FRAME long light(long state) {
  SPIN(100000);
  return state;
}
FRAME long leaf(long state) {
  SPIN(5000000);
  return state;
}
FRAME long burn(long state) { return heavy(state) + medium(state) + light(state); }

FRAME long descend(int depth) {
  volatile char pad[256];
  pad[0] = (char)depth;
  return (depth > 1 ? descend(depth - 1) : leaf(3)) + pad[0];
}

FRAME int nap(double seconds) {
  struct timespec t = {0, (long)(seconds * 1e9)};
  return nanosleep(&t, NULL) + 1;
}

static int files(const char* dir) {
  static char block[4096];
  if (chdir(dir) != 0) return 1;
  mkdir("sub", 0755);
  int a = open("a.log", O_RDWR | O_CREAT | O_TRUNC, 0644), b = open("sub/a.log", O_WRONLY | O_CREAT, 0644);
  for (int i = 0; i < 1000; i++)
    if (write(a, block, 4096) != 4096) return 1;
  lseek(a, 0, SEEK_SET);
  for (int i = 0; i < 500; i++)
    if (read(a, block, 4096) != 4096) return 1;
  for (int i = 0; i < 10; i++)
    if (pwrite(b, block, 100, i * 1000) != 100) return 1;
  return 0;
}

static int io(const char* path, long count) {
  char block[64] = {0};
  int fd = open(path, O_RDWR | O_CREAT, 0644);
  for (long i = 0; i < count; i++)
    if (pwrite(fd, block, 64, 0) != 64 || pread(fd, block, 64, 0) != 64) return 1;
  return 0;
}

int main(int argc, char** argv) {
  if (argc < 3) return fputs("usage: see the top of truth.c\n", stderr), 2;
  if (!strcmp(argv[1], "files")) return files(argv[2]);
  if (!strcmp(argv[1], "io")) return io(argv[2], argc > 3 ? atol(argv[3]) : 100000);
  if (!strcmp(argv[1], "rounds")) {
    for (long left = atol(argv[2]); left > 0; left--) descend(100);
    return 0;
  }
  double asleep = 0;
  for (double end = now() + atof(argv[2]); now() < end;) {
    if (!strcmp(argv[1], "split")) {
      stretch_next_round();
      burn(3);
    } else if (!strcmp(argv[1], "deep")) {
      descend(100);
    } else {
      double start = now();
      while (now() - start < 0.02) light(3);
      double awake_until = now();
      nap(awake_until - start);
      asleep += now() - awake_until;
    }
  }
  if (argc > 3 && !strcmp(argv[3], "-v")) printf("%f\n", asleep);
  return 0;
}
