// Generates an x86-64 loop twice under one name, runs both, and describes them: little_jit map|jitdump
// anonymous|memfd|file
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { kPage = 4096, kSecondCopy = 64, kCodeLoad = 0, kDebugInfo = 2, kHeaderSize = 40, kMachine = 62 };

// push %rbx; 1: imul %rsi,%rsi; dec %rdi; jnz 1b; pop %rbx; ret
static const unsigned char kCode[] = {0x53, 0x48, 0x0f, 0xaf, 0xf6, 0x48, 0xff, 0xcf, 0x75, 0xf7, 0x5b, 0xc3};
static const struct { uint32_t offset, line; } kLines[] = {{0, 10}, {1, 42}, {10, 50}};
static const char kName[] = "generated", kSource[] = "game.js";

static volatile int sink;
static FILE* out;

__attribute__((noipa)) void enter(void* code, long rounds) {
  ((void (*)(long))code)(rounds);
  ++sink;
}

static void put32(uint32_t value) { fwrite(&value, sizeof value, 1, out); }
static void put64(uint64_t value) { fwrite(&value, sizeof value, 1, out); }

static void put_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  put64(now.tv_sec * 1000000000UL + now.tv_nsec);
}

static void start_record(uint32_t kind, uint32_t body_size) {
  put32(kind);
  put32(16 + body_size);
  put_time();
}

static void start_jitdump(void) {
  const uint32_t header[] = {0x4a695444, 1, kHeaderSize, kMachine, 0, getpid()};
  fwrite(header, sizeof header, 1, out);
  put_time();
  put64(0);
  fflush(out);
  mmap(0, kPage, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0);
}

static void dump(uint64_t address) {
  start_record(kDebugInfo, 16 + 3 * (16 + sizeof kSource));
  put64(address);
  put64(3);
  for (int index = 0; index < 3; ++index) {
    put64(address + kLines[index].offset);
    put64(kLines[index].line);
    fwrite(kSource, sizeof kSource, 1, out);
  }
  start_record(kCodeLoad, 40 + sizeof kName + sizeof kCode);
  put32(getpid());
  put32(getpid());
  const uint64_t fields[] = {address, address, sizeof kCode, address};
  fwrite(fields, sizeof fields, 1, out);
  fwrite(kName, sizeof kName, 1, out);
  fwrite(kCode, sizeof kCode, 1, out);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  int file = -1;
  if (!strcmp(argv[2], "memfd")) file = memfd_create("codecache", 0);
  if (!strcmp(argv[2], "file")) file = open("codecache", O_RDWR | O_CREAT, 0600);
  if (file >= 0 && ftruncate(file, 2 * kPage) != 0) return 1;
  char* code = mmap(0, kPage, PROT_READ | PROT_WRITE | PROT_EXEC, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
                    file, file < 0 ? 0 : kPage);
  const int is_map = !strcmp(argv[1], "map");
  char path[64];
  snprintf(path, sizeof path, is_map ? "/tmp/perf-%d.map" : "jit-%d.dump", getpid());
  out = fopen(path, "w+");
  if (!is_map) start_jitdump();
  for (char* copy = code; copy <= code + kSecondCopy; copy += kSecondCopy) {
    memcpy(copy, kCode, sizeof kCode);
    if (is_map)
      fprintf(out, "%lx %zx %s\n", (unsigned long)copy, sizeof kCode, kName);
    else
      dump((uint64_t)copy);
    fflush(out);
    enter(copy, copy == code ? 100000000 : 400000000);
  }
  puts(path);
  return 0;
}
