/* Makes each kind of call that moves file data once, with sizes and offsets that tell them apart, in the current
 * folder. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[1000];

static void expect(long result, long wanted) {
  if (result != wanted) abort();
}

static struct iovec* halves(size_t size) {
  static struct iovec parts[2];
  parts[0] = (struct iovec){block, size / 2};
  parts[1] = (struct iovec){block, size - size / 2};
  return parts;
}

static void* write_in_thread(void* fd) {
  expect(pwrite((int)(long)fd, block, 31, 900), 31);
  return NULL;
}

int main(void) {
  const int in = open("in", O_RDWR | O_CREAT | O_TRUNC, 0644), out = open("out", O_WRONLY | O_CREAT | O_TRUNC, 0644);
  const int log = open("in", O_WRONLY | O_APPEND);
  expect(write(in, block, 1000), 1000);
  expect(writev(in, halves(11), 2), 11);
  expect(pwritev(in, halves(12), 2, 100), 12);
  expect(pwritev2(in, halves(13), 2, -1, 0), 13);
  expect(write(log, block, 14), 14);
  expect(pwrite(log, block, 15, 0), 15);
  expect(pwritev2(in, halves(16), 2, 0, RWF_APPEND), 16);

  lseek(in, 5, SEEK_SET);
  expect(readv(in, halves(21), 2), 21);
  expect(preadv(in, halves(22), 2, 200), 22);
  expect(preadv2(in, halves(23), 2, -1, 0), 23);
  expect(pread(in, block, 500, 1060), 9);
  expect(read(out, block, 1), -1);

  off_t from = 300, to = 700;
  int ends[2];
  expect(sendfile(out, in, NULL, 24), 24);
  expect(sendfile(out, in, &from, 25), 25);
  expect(copy_file_range(in, &from, out, &to, 26, 0), 26);
  expect(pipe(ends), 0);
  expect(splice(in, NULL, ends[1], NULL, 27, 0), 27);
  expect(splice(ends[0], NULL, out, &to, 27, 0), 27);

  pthread_t thread;
  pthread_create(&thread, NULL, write_in_thread, (void*)(long)out);
  pthread_join(thread, NULL);
  if (fork() == 0) _exit(pwrite(out, block, 32, 950) != 32);
  wait(NULL);
  return 0;
}
