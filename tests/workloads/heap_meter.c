/* Preloaded into a program, answers each byte on descriptor $HEAP_METER_FD with the bytes that malloc has handed out.
 */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void* answer(void* unused) {
  const int fd = atoi(getenv("HEAP_METER_FD"));
  char request;
  while (read(fd, &request, 1) == 1) {
    const struct mallinfo2 heap = mallinfo2();
    const size_t in_use = heap.uordblks + heap.hblkhd;
    if (write(fd, &in_use, sizeof in_use) < 0) break;
  }
  return unused;
}

/* The thread takes none of the program's signals. */
__attribute__((constructor)) static void start(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pthread_t thread;
  if (pthread_create(&thread, NULL, answer, NULL) != 0) abort();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}
