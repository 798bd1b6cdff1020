/* Programs whose right timeline is known in advance.
 *   rally COUNT [FILE]   threads "ping" and "pong" wake each other COUNT times on one CPU. With FILE, five "save"
 *                        spans follow, each a marker pair around one write and fsync, with a counter "saved".
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static int serve[2], reply[2];
static long count;

static void* pong(void* unused) {
  char ball;
  prctl(PR_SET_NAME, "pong");
  for (long i = 0; i < count; i++)
    if (read(serve[0], &ball, 1) != 1 || write(reply[1], &ball, 1) != 1) exit(1);
  return unused;
}

static int save(const char* path) {
  static char block[4096];
  int marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY), file = open(path, O_WRONLY | O_CREAT, 0644);
  for (int i = 1; i <= 5; i++) {
    dprintf(marker, "B|%d|save\n", getpid());
    if (write(file, block, sizeof block) < 0 || fsync(file) != 0) return 1;
    dprintf(marker, "E|%d\n", getpid());
    dprintf(marker, "C|%d|saved|%d\n", getpid(), i);
  }
  return 0;
}

int main(int argc, char** argv) {
  if (argc < 2) return fputs("usage: see the top of rally.c\n", stderr), 2;
  count = atol(argv[1]);
  cpu_set_t here;
  CPU_ZERO(&here);
  CPU_SET(sched_getcpu(), &here);
  pthread_t other;
  if (sched_setaffinity(0, sizeof here, &here) || pipe(serve) || pipe(reply)) return 1;
  prctl(PR_SET_NAME, "ping");
  if (pthread_create(&other, NULL, pong, NULL)) return 1;
  char ball = 'o';
  for (long i = 0; i < count; i++)
    if (write(serve[1], &ball, 1) != 1 || read(reply[0], &ball, 1) != 1) return 1;
  pthread_join(other, NULL);
  return argc > 2 ? save(argv[2]) : 0;
}
