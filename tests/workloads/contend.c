/*
 * Waits whose number is known: the holder lets go only once the waiter sleeps, and 2 ms later.
 *
 *   contend mutex N    for table_lock; and half as often for one on the heap
 *   contend shared N   two processes, for a semaphore that each has at another address
 *   contend kernel N   for a pipe's mutex, which a splice into a full socket holds
 *   contend timeout N  on a condition that nobody signals
 *   contend pipe N     in a read that the other thread's write ends; and N times in a sleep
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

static int rounds;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, *heap_lock;
static int ends[2], sockets[2];
static struct Steps { atomic_int asked, begun, done, waiter, holder; } * steps;

static void await(atomic_int* step, int round) {
  while (*step < round) usleep(50);
}

static void await_state(int tid, char state) {
  for (char path[64], text[512];; usleep(50)) {
    snprintf(path, sizeof path, "/proc/%d/stat", tid);
    const int fd = open(path, O_RDONLY);
    const ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = 0;
    if (strrchr(text, ')')[2] == state) return;
  }
}

static void let_waiter_sleep(int round, char state) {
  steps->asked = round;
  await(&steps->begun, round);
  await_state(steps->waiter, state);
  usleep(2000);
}

static void be_waiter(void (*wait)(int)) {
  steps->waiter = gettid();
  pthread_setname_np(pthread_self(), "waiter");
  for (int round = 1; round <= rounds; ++round) {
    await(&steps->asked, round);
    steps->begun = round;
    wait(round);
    steps->done = round;
  }
}

static void* start_waiter(void* wait) {
  be_waiter((void (*)(int))wait);
  return NULL;
}

static pthread_mutex_t* lock_of(int round) { return round % 3 ? &table_lock : heap_lock; }

APART static void look_up(int round) {
  pthread_mutex_lock(lock_of(round));
  pthread_mutex_unlock(lock_of(round));
  asm volatile("");
}

APART static void rebuild(int round) {
  pthread_mutex_lock(lock_of(round));
  let_waiter_sleep(round, 'S');
  pthread_mutex_unlock(lock_of(round));
  asm volatile("");
}

static sem_t* semaphore;

APART static void take_turn(int round) {
  sem_wait(semaphore);
  asm volatile("" ::"r"(round));
}

APART static void give_turn(int round) {
  let_waiter_sleep(round, 'S');
  sem_post(semaphore);
  asm volatile("");
}

APART static void peek(int round) {
  ioctl(ends[0], FIONREAD, &round);
  asm volatile("");
}

static atomic_int splices_asked, splices_begun, splices_done;

APART static void* forward(void* unused) {
  steps->holder = gettid();
  for (int round = 1; round <= rounds; ++round) {
    await(&splices_asked, round);
    splices_begun = round;
    if (splice(ends[0], NULL, sockets[0], NULL, 1, 0) != 1) abort();
    splices_done = round;
  }
  return unused;
}

static void block_pipe(int round) {
  static char bytes[4096];
  while (send(sockets[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0) continue;
  if (write(ends[1], "x", 1) != 1) abort();
  splices_asked = round;
  await(&splices_begun, round);
  await_state(steps->holder, 'S');
  let_waiter_sleep(round, 'D');
  while (recv(sockets[1], bytes, sizeof bytes, MSG_DONTWAIT) > 0) continue;
  await(&splices_done, round);
}

APART static void consume(int round) {
  if (read(ends[0], &round, 1) != 1) abort();
}

APART static void produce(int round) {
  let_waiter_sleep(round, 'S');
  if (write(ends[1], "x", 1) != 1) abort();
}

APART static void doze(void) {
  const struct timespec time = {0, 2000000};
  nanosleep(&time, NULL);
  asm volatile("");
}

APART static void give_up(void) {
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_nsec += limit.tv_nsec < 998000000 ? 2000000 : 0;
  pthread_cond_timedwait(&never, &table_lock, &limit);
  asm volatile("");
}

static void be_holder(void (*hold)(int)) {
  for (int round = 1; round <= rounds; ++round) {
    hold(round);
    await(&steps->done, round);
  }
}

/* It joins no thread, which would be one more wait. */
static void run_threads(void (*hold)(int), void (*wait)(int)) {
  pthread_t thread;
  pthread_create(&thread, NULL, start_waiter, (void*)wait);
  be_holder(hold);
}

/* Each of two children waits in half of the rounds. */
static void run_processes(void) {
  const int fd = memfd_create("turns", 0);
  if (ftruncate(fd, 8192) != 0) abort();
  rounds /= 2;
  for (int child = 0; child < 2; ++child) {
    semaphore = (sem_t*)((char*)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 4096) + 64);
    sem_init(semaphore, 1, 0);
    memset(steps, 0, sizeof *steps);
    if (fork() == 0) {
      be_waiter(take_turn);
      _exit(0);
    }
    be_holder(give_turn);
    wait(NULL);
  }
}

int main(int argc, char** argv) {
  if (argc != 3 || pipe(ends) != 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) != 0) return 2;
  rounds = atoi(argv[2]);
  steps = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  heap_lock = calloc(1, sizeof *heap_lock);
  pthread_t thread;
  if (!strcmp(argv[1], "mutex")) {
    rounds += rounds / 2;
    run_threads(rebuild, look_up);
  } else if (!strcmp(argv[1], "shared")) {
    run_processes();
  } else if (!strcmp(argv[1], "kernel")) {
    pthread_create(&thread, NULL, forward, NULL);
    run_threads(block_pipe, peek);
  } else if (!strcmp(argv[1], "timeout")) {
    pthread_mutex_lock(&table_lock);
    for (int round = 0; round < rounds; ++round) give_up();
  } else {
    run_threads(produce, consume);
    for (int round = 0; round < rounds; ++round) doze();
  }
  return 0;
}
