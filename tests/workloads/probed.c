// Known calls with known arguments, for probes.
//   probed once       place(), many() and the users of twice(), once each
//   probed texts      show() with the file "text", mapped but never touched, and then with 5,999 letters
//   probed family N   N calls of tick() in each of the main thread, a second one, a child and a grandchild
//   probed serve N    the same once a line comes on standard input, and N more in a child that was there before
//   probed nest N     two threads each call descend(3) N times, whose innermost call sleeps for 2 ms
#define _SDT_HAS_SEMAPHORES 1
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

struct owner {
  long id;
  const char* name;
};

struct order {
  int number;
  unsigned urgent : 1, size : 5;
  short amounts[3];
  char label[8];
  struct owner* owner;
  union {
    struct owner heir;
    double weight;
  };
};

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore, shop_tick_semaphore;
int total = 77;
static long calls;

KEEP long tick(long number) {
  if (shop_tick_semaphore) STAP_PROBE1(shop, tick, number);
  return number * 2;
}

KEEP int place(struct order* order, const char* note, signed char change) {
  int sum = order->number + change;
  for (int index = 0; index < 3; ++index) {
    sum += order->amounts[index];  // the loop
  }
  if (shop_sale_semaphore) STAP_PROBE5(shop, sale, note, change, order->amounts[1], 42, total);
  return -sum;
}

static inline __attribute__((always_inline)) long twice(long value) {
  const long result = tick(value);
  return result + value;
}

KEEP long first_user(long value) { return twice(value) + 1; }

KEEP long second_user(long value) { return twice(value) + 2; }

KEEP long many(long a, long b, long c, long d, long e, long f, long g, long h, unsigned long i) {
  return a + b + c + d + e + f + g + h + i;
}

KEEP int descend(int depth) { return depth == 0 ? usleep(2000) : descend(depth - 1) + (int)tick(0) + 1; }

KEEP static void* work(void* unused) {
  for (long number = 0; number < calls; ++number) tick(number);
  return unused;
}

static void* nest(void* unused) {
  for (long number = 0; number < calls; ++number) descend(3);
  return unused;
}

static void in_two_threads(void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, NULL);
  function(NULL);
  pthread_join(thread, NULL);
}

static void family(void) {
  const pid_t child = fork();
  if (child == 0) {
    const pid_t grandchild = fork();
    work(NULL);
    waitpid(grandchild, NULL, 0);
    _exit(0);
  }
  in_two_threads(work);
  waitpid(child, NULL, 0);
}

static void serve(void) {
  int go[2];
  char byte = 0;
  if (pipe(go) != 0) exit(1);
  const pid_t elder = fork();
  if (elder == 0) {
    close(go[1]);
    if (read(go[0], &byte, 1) == 1) work(NULL);
    _exit(0);
  }
  puts("ready");
  fflush(stdout);
  if (getchar() == EOF || write(go[1], &byte, 1) != 1) exit(1);
  family();
  waitpid(elder, NULL, 0);
}

static void once(void) {
  struct owner owner = {7, "alice"};
  struct order order = {12, 1, 21, {100, -200, 300}, "crate", &owner, {{8, "bob"}}};
  place(&order, "first", -3);
  first_user(5);
  second_user(6);
  many(1, 2, 3, 4, 5, 6, 7, 8, 9);
}

KEEP int show(const char* text) { return text != NULL; }

static void texts(void) {
  static char long_text[6000];
  show(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open("text", O_RDONLY), 0));
  show(memset(long_text, 'x', sizeof long_text - 1));
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "once";
  calls = count > 2 ? atol(arguments[2]) : 0;
  if (strcmp(mode, "once") == 0) once();
  if (strcmp(mode, "texts") == 0) texts();
  if (strcmp(mode, "family") == 0) family();
  if (strcmp(mode, "serve") == 0) serve();
  if (strcmp(mode, "nest") == 0) in_two_threads(nest);
  return 0;
}
