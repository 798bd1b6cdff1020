/* Programs that make life hard for a recorder.
 *   tasks threads COUNT   starts COUNT threads, prints "ready", and on a line of input has each run `work` once
 *   tasks churn           starts and ends threads for ever
 *   tasks storm COUNT     forks COUNT children, four at a time, that each run `work` once
 *   tasks contend         two threads take turns to hold a lock; one waits in `wait_for_lock`
 *   tasks stuck           prints "ready" and blocks for ever in `wait_for_ever`
 *   tasks faults PAGES    touches PAGES fresh pages, and calls getppid as many times
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noipa))

static pthread_barrier_t barrier;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Its page faults make a sample of it certain, however fast the machine is. */
FRAME int work(size_t pages) {
  volatile char* memory = mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)memory, pages * 4096, MADV_NOHUGEPAGE);
  for (size_t page = 0; page < pages; page++) memory[page * 4096] = 1;
  return munmap((void*)memory, pages * 4096) + 1;
}

static void* work_on_cue(void* unused) {
  pthread_barrier_wait(&barrier);
  work(1);
  return unused;
}

// Takes one page fault.
static void* touch_a_page(void* unused) {
  char* page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *(volatile char*)page = 1;
  munmap(page, 1);
  return unused;
}

static void say_ready(void) {
  puts("ready");
  fflush(stdout);
}

static int threads(int count) {
  pthread_t* ids = calloc(count, sizeof *ids);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_barrier_init(&barrier, NULL, count + 1);
  for (int i = 0; i < count; i++)
    if (pthread_create(&ids[i], &small, work_on_cue, NULL) != 0) return 1;
  say_ready();
  getchar();
  pthread_barrier_wait(&barrier);
  for (int i = 0; i < count; i++) pthread_join(ids[i], NULL);
  return 0;
}

static int storm(int count) {
  for (int i = 0; i < count; i++) {
    if (fork() == 0) _exit(!work(1));
    if (i >= 3) wait(NULL);
  }
  while (wait(NULL) > 0) continue;
  return 0;
}

FRAME int wait_for_lock(void) { return pthread_mutex_lock(&lock) + 1; }
FRAME int hold_lock(void) { return usleep(50000) + 1; }
FRAME int wait_for_ever(void) { return pause() + 1; }

static void* contender(void* unused) {
  for (int round = 0; round < 10; round++) {
    pthread_barrier_wait(&barrier);
    wait_for_lock();
    pthread_mutex_unlock(&lock);
    pthread_barrier_wait(&barrier);
  }
  return unused;
}

static int contend(void) {
  pthread_t other;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&other, NULL, contender, NULL);
  for (int round = 0; round < 10; round++) {
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&barrier);
    hold_lock();
    pthread_mutex_unlock(&lock);
    pthread_barrier_wait(&barrier);
  }
  return pthread_join(other, NULL);
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  const int count = argc > 2 ? atoi(argv[2]) : 1;
  if (!strcmp(mode, "threads")) return threads(count);
  if (!strcmp(mode, "storm")) return storm(count);
  if (!strcmp(mode, "contend")) return contend();
  if (!strcmp(mode, "stuck")) return say_ready(), wait_for_ever() + 1;
  if (!strcmp(mode, "faults")) {
    for (int i = 0; i < count; i++) getppid();
    return !work(count);
  }
  for (pthread_t id; !strcmp(mode, "churn"); pthread_join(id, NULL)) pthread_create(&id, NULL, touch_a_page, NULL);
  return fputs("usage: see the top of tasks.c\n", stderr), 2;
}
