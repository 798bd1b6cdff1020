/*
 * System calls whose number and arguments are known.
 *
 *   calls slow      1,000 reads of a pipe, of which one takes 300 ms
 *   calls threads   4 threads, of which the nth calls getppid n times 5,000
 *   calls late      the same, after a second
 *   calls sockets   UDP and TCP on loopback, and a Unix socket named here
 *   calls odd       a signal's handler, a call that no kernel has, odd names, and execs
 *   calls files     writes, reads, copies and syncs of a, b and the folder, some beyond 4 GiB
 */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static int ends[2];

/* Only once the reader sleeps. */
static void* write_late(void* unused) {
  for (char state = 0; state != 'S'; usleep(100)) {
    FILE* file = fopen("/proc/self/stat", "r");
    MUST(fscanf(file, "%*d %*s %c", &state) == 1);
    fclose(file);
  }
  usleep(300000);
  MUST(write(ends[1], "x", 1) == 1);
  return unused;
}

__attribute__((noinline, noclone)) static void read_one(void) {
  char byte;
  MUST(read(ends[0], &byte, 1) == 1);
}

static void slow(void) {
  static char bytes[999];
  MUST(pipe(ends) == 0 && write(ends[1], bytes, sizeof bytes) == sizeof bytes);
  pthread_t thread;
  for (int count = 0; count < 999; ++count) read_one();
  pthread_create(&thread, NULL, write_late, NULL);
  read_one();
  pthread_join(thread, NULL);
}

static void* ask_often(void* times) {
  for (long count = 0; count < (long)times * 5000; ++count) syscall(SYS_getppid);
  return NULL;
}

static void threads(void) {
  pthread_t all[4];
  for (long index = 0; index < 4; ++index) pthread_create(&all[index], NULL, ask_often, (void*)(index + 1));
  for (int index = 0; index < 4; ++index) pthread_join(all[index], NULL);
}

static void talk(struct sockaddr* address, socklen_t size) {
  const int listener = socket(address->sa_family, SOCK_STREAM, 0);
  MUST(bind(listener, address, size) == 0 && listen(listener, 1) == 0 && getsockname(listener, address, &size) == 0);
  const int client = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  MUST(connect(client, address, size) == 0);
  struct sockaddr_storage peer;
  socklen_t peer_size = sizeof peer;
  const int server = accept(listener, (struct sockaddr*)&peer, &peer_size);
  char bytes[5];
  MUST(send(client, "hello", 5, MSG_NOSIGNAL) == 5 && read(server, bytes, 5) == 5);
}

/* Neither end is connected, so only the messages name the peers. */
static void send_datagram(struct sockaddr_in address) {
  const int receiver = socket(AF_INET, SOCK_DGRAM, 0), sender = socket(AF_INET, SOCK_DGRAM, 0);
  socklen_t size = sizeof address;
  MUST(bind(receiver, (struct sockaddr*)&address, size) == 0);
  MUST(getsockname(receiver, (struct sockaddr*)&address, &size) == 0);
  char byte = 0;
  struct iovec part = {&byte, 1};
  struct msghdr message = {.msg_name = &address, .msg_namelen = size, .msg_iov = &part, .msg_iovlen = 1};
  MUST(syscall(SYS_sendmsg, sender, &message, 0) == 1 && syscall(SYS_recvmsg, receiver, &message, 0) == 1);
}

static void sockets(void) {
  struct sockaddr_in internet = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  send_datagram(internet);
  talk((struct sockaddr*)&internet, sizeof internet);
  struct sockaddr_un local = {AF_UNIX, "here"};
  unlink(local.sun_path);
  talk((struct sockaddr*)&local, sizeof local);
}

static void ignore(int number) { (void)number; }

static void odd(void) {
  signal(SIGUSR1, ignore);
  kill(getpid(), SIGUSR1);
  syscall(9999, 1, 2);
  MUST(access("a \"b\"\n\033[31m\xff", R_OK) != 0 && syscall(SYS_chdir, 1) != 0);
  if (fork() == 0) {
    execl("/no/such/program", "program", NULL);
    execl("/bin/true", "true", "", "two words", NULL);
  }
  wait(NULL);
}

static void files(void) {
  const off_t far = (off_t)5 << 30;
  char bytes[100] = {0};
  struct iovec part = {bytes, 30};
  const int a = open("a", O_RDWR | O_CREAT, 0644), b = open("b", O_RDWR | O_CREAT, 0644), here = open(".", O_RDONLY);
  MUST(write(a, bytes, 100) == 100 && pwrite(a, bytes, 10, far) == 10 && pwritev(a, &part, 1, far + 10) == 30);
  off_t from = 20;
  MUST(pread(a, bytes, 7, far + 1) == 7 && sendfile(b, a, &from, 50) == 50);
  for (int count = 0; count < 3; ++count) MUST(fsync(a) == 0);
  MUST(fdatasync(b) == 0 && fdatasync(b) == 0 && fsync(here) == 0);
  MUST(fsync(open("/dev/null", O_WRONLY)) != 0);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (!strcmp(argv[1], "slow")) slow();
  if (!strcmp(argv[1], "late")) sleep(1);
  if (!strcmp(argv[1], "late") || !strcmp(argv[1], "threads")) threads();
  if (!strcmp(argv[1], "sockets")) sockets();
  if (!strcmp(argv[1], "odd")) odd();
  if (!strcmp(argv[1], "files")) files();
  return 0;
}
