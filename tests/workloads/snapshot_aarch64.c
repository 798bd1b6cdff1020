/* Writes its own registers and stack to standard output from inside a signal handler, as a sample would hold them. */
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noipa))

static char* stack_top;
static uint64_t registers[33];
static uint64_t copy[8192];

/* A leaf, so that its return address is still in the link register. */
FRAME long capture(void) {
#if defined(__aarch64__)
  __asm__ volatile("stp x29, x30, [%0, #232]\n mov x9, sp\n adr x10, .\n stp x9, x10, [%0, #248]" ::"r"(registers)
                   : "x9", "x10", "memory");
#endif
  const volatile uint64_t* stack = (const uint64_t*)registers[31];
  long words = 0;
  for (; (const char*)(stack + words) < stack_top; ++words) copy[words] = stack[words];
  return words;
}

FRAME void handler(int signal) {
  const long size = capture() * 8;
  _exit(signal != SIGUSR1 || write(1, registers, sizeof registers) < 0 || write(1, copy, size) != size);
}

/* The kernel has this in its vdso, which an emulator lacks. */
void trampoline(void);
#if defined(__aarch64__)
__asm__(".text\n nop\n.type trampoline, %function\ntrampoline: mov x8, #139\n svc #0\n.size trampoline, 8");
#endif

FRAME long inner(int size) {
  volatile char pad[size];
  pad[0] = 1;
  return syscall(SYS_kill, getpid(), SIGUSR1) + pad[0];
}

FRAME long outer(void) { return inner(300) + 1; }

int main(int argc, char** argv) {
  const struct {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
  } action = {handler, 0x04000000 /* SA_RESTORER */, trampoline, 0};
  stack_top = (char*)argv;
  syscall(SYS_rt_sigaction, SIGUSR1, &action, 0, 8);
  return (int)outer() + argc;
}
