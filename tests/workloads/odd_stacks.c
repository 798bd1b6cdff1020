// Stacks that are hard to follow: odd_stacks MODE, as main lists them.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")

enum { kValues = 150000, kOwnStackSize = 1 << 16, kLargeFrame = 120000, kPage = 4096 };

static volatile unsigned long sink;

KEEP void spin(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
    for (int round = 0; round < 1000000; ++round) sink += round;
}

static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

// Pages of the stack that were never used are a matter of their own: see unused_buffer.
KEEP void use_stack(void) {
  volatile char room[4 * kPage];
  for (size_t index = 0; index < sizeof room; ++index) room[index] = 0;
}

KEEP void unused_buffer(void) {
  volatile char unused[10 * kPage];
  unused[0] = 0;
  for (int round = 0; round < 5; ++round) spin();
}

KEEP void* use_library(void* unused) {
  use_stack();
  static int values[kValues];
  char text[64];
  for (int index = 0; index < kValues; ++index) {
    snprintf(text, sizeof text, "%d %g", rand() % 99999, index / 3.0);
    values[index] = atoi(text);
  }
  qsort(values, kValues, sizeof *values, compare);
  NO_TAIL_CALL;
  return unused;
}

KEEP void handler(int number) {
  spin();
  sink += number;
}

KEEP void interrupt(int flags) {
  sigaltstack(&(stack_t){.ss_sp = malloc(kOwnStackSize), .ss_size = kOwnStackSize}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
  raise(SIGUSR1);
  NO_TAIL_CALL;
}

KEEP void body(void) {
  spin();
  NO_TAIL_CALL;
}

#ifdef __GLIBC__
KEEP void run_fiber(void) {
  static ucontext_t home, fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = malloc(kOwnStackSize), .ss_size = kOwnStackSize};
  fiber.uc_link = &home;
  makecontext(&fiber, body, 0);
  swapcontext(&home, &fiber);
}
#endif

KEEP void large_frame(void) {
  volatile char large[kLargeFrame];
  for (int index = 0; index < kLargeFrame; ++index) large[index] = 1;
  spin();
  sink += large[0];
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

KEEP void take(int first) {
  pthread_mutex_lock(&locks[first]);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(&locks[!first]);
  NO_TAIL_CALL;
}

// Its frame has no fixed size.
KEEP void transfer(int size) {
  volatile char amounts[size];
  amounts[0] = 0;
  take(amounts[0]);
  NO_TAIL_CALL;
}

KEEP void* auditor(void* unused) {
  take(1);
  return unused;
}

// As loaders of huge pages do: anonymous memory takes the place of the program's code.
extern char __etext[];
void _init(void);
KEEP int move_text(void) {
  char* start = (char*)((unsigned long)_init & -(unsigned long)kPage);
  const size_t size = (__etext - start + kPage - 1) & -kPage;
  char* copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(copy, start, size);
  return mprotect(copy, size, PROT_READ | PROT_EXEC) ||
         mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start ||
         mprotect(start, size, PROT_READ | PROT_WRITE | PROT_EXEC) || mprotect(start, size, PROT_READ | PROT_EXEC);
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  pthread_t thread;
  if (!strcmp(mode, "library")) use_library(NULL);
  if (!strcmp(mode, "thread")) return pthread_create(&thread, NULL, use_library, NULL) || pthread_join(thread, NULL);
  if (!strcmp(mode, "signal")) interrupt(0);
  if (!strcmp(mode, "signal-stack")) interrupt(SA_ONSTACK);
#ifdef __GLIBC__
  if (!strcmp(mode, "fiber")) run_fiber();
#endif
  if (!strcmp(mode, "large-frame")) large_frame();
  if (!strcmp(mode, "unused-buffer")) unused_buffer();
  if (!strcmp(mode, "deadlock")) {
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&thread, NULL, auditor, NULL);
    transfer(argc * 100);
  }
  if (!strcmp(mode, "moved-text")) {
    if (move_text()) return 1;
    for (int rounds = argc > 2 ? atoi(argv[2]) : 1; rounds > 0; --rounds) body();
  }
  return 0;
}
