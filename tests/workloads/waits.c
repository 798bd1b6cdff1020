/* waits NAPS [GATE]: starts a child, "napper", that sleeps often on the first CPU that it may use, and gives
 * way to all. Prints the child's id, and then the kernel's count of its nanoseconds on a CPU, its nanoseconds of
 * waiting for one, and its turns. With the FIFO named GATE, the child waits for a writer to open that, and the counts
 * start there.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kCounts = 3, kNoCall = -1, kNapMicros = 1000, kNicest = 19 };

__attribute__((noinline)) void nap(int count) {
  for (int i = 0; i < count; i++) usleep(kNapMicros);
}

static FILE* open_about(pid_t pid, const char* name) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  FILE* file = fopen(path, "r");
  if (!file) abort();
  return file;
}

/* The file names a call only once the thread is off its CPU, when its counts stand still. */
static void count_when_stopped_in(long wanted, pid_t pid, unsigned long long counts[kCounts]) {
  for (int is_there = 0; !is_there; usleep(kNapMicros)) {
    FILE* file = open_about(pid, "syscall");
    long call = 0;
    is_there = fscanf(file, "%ld", &call) == 1 && call == wanted;
    fclose(file);
  }
  FILE* file = open_about(pid, "schedstat");
  if (fscanf(file, "%llu %llu %llu", &counts[0], &counts[1], &counts[2]) != kCounts) abort();
  fclose(file);
}

static void keep_to_first_cpu(void) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) abort();
  int first = 0;
  while (!CPU_ISSET(first, &cpus)) first++;
  CPU_ZERO(&cpus);
  CPU_SET(first, &cpus);
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) abort();
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const char* gate = argv[2];
  keep_to_first_cpu();
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NAME, "napper");
    const struct sched_param no_priority = {0};
    if (sched_setscheduler(0, SCHED_BATCH, &no_priority) != 0 || nice(kNicest) < 0) abort();
    if (gate && open(gate, O_RDONLY) < 0) abort();
    nap(atoi(argv[1]));
    _exit(0);
  }
  unsigned long long before[kCounts] = {0}, after[kCounts];
  if (gate) count_when_stopped_in(SYS_openat, child, before);
  printf("%d\n", child);
  fflush(stdout);
  siginfo_t ending;
  if (waitid(P_PID, child, &ending, WEXITED | WNOWAIT) != 0) abort();
  count_when_stopped_in(kNoCall, child, after);
  printf("%llu %llu %llu\n", after[0] - before[0], after[1] - before[1], after[2] - before[2]);
  return wait(NULL) == child ? 0 : 1;
}
