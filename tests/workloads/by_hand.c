// Calls one routine of hand-written x86-64 assembly from main, outer and caller: by_hand ROUTINE
#include <string.h>

#define KEEP __attribute__((noipa))
#define ROUTINE(name, body) \
  void name(unsigned long); \
  __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" body "\n.size " #name ", . - " #name)
#define LOOP "1: imul %rsi, %rsi; dec %rdi; jnz 1b;"

static volatile unsigned long sink;

KEEP void spin(unsigned long rounds) {
  __asm__ volatile("1: imul %%rsi, %%rsi; dec %0; jnz 1b" : "+r"(rounds) : : "rsi");
}

ROUTINE(leaf, LOOP "ret");
ROUTINE(pushes, "push %rbx; push %rbp; push %r12; sub $32, %rsp; mov $7, %ebp;" LOOP
                "add $32, %rsp; pop %r12; pop %rbp; pop %rbx; ret");
// It leaves a stale return address where a scan of the stack would find it first.
ROUTINE(calls,
        "push %rbp; call 2f; 2: sub $16, %rsp; xor %ebp, %ebp; push %rax; call spin; add $32, %rsp; pop %rbp; ret");
ROUTINE(aligns, "mov %rsp, %rax; sub $128, %rsp; and $-64, %rsp; mov %rax, 64(%rsp); xor %eax, %eax;" LOOP
                "mov 64(%rsp), %rsp; ret");
ROUTINE(frame_in_r12,
        ".cfi_startproc; push %r12; .cfi_adjust_cfa_offset 8; .cfi_offset %r12, -16; mov %rsp, %r12;"
        ".cfi_def_cfa_register %r12; and $-64, %rsp; call pushes_r12; mov %r12, %rsp;"
        ".cfi_def_cfa_register %rsp; pop %r12; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc");
ROUTINE(pushes_r12,
        ".cfi_startproc; push %r12; .cfi_adjust_cfa_offset 8; .cfi_offset %r12, -16; xor %r12d, %r12d;"
        "call spin; pop %r12; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc");
// As in OpenSSL's SHA-2, its tables find the old stack pointer below the new one.
ROUTINE(uses_red_zone,
        ".cfi_startproc; mov %rsp, %rax; sub $256, %rsp; and $-64, %rsp; mov %rax, 24(%rsp);"
        "mov $64, %edx; sub %rdx, %rsp; mov %rax, -8(%rsp); xor %eax, %eax; .cfi_escape 0x0f, 5, 0x77, 0x78, 6, 0x23, "
        "8;" LOOP "add %rdx, %rsp; mov 24(%rsp), %rsp; ret; .cfi_endproc");
// Its tables forget the push.
ROUTINE(wrong_tables, ".cfi_startproc; push $0x1234;" LOOP "pop %rax; ret; .cfi_endproc");
// Neither its entry nor its exit shows the size of its frame.
ROUTINE(hides_its_frame, "mov $64, %edx; sub %rdx, %rsp;" LOOP "add %rdx, %rsp; ret");

KEEP void caller(void (*routine)(unsigned long)) {
  routine(200000000);
  ++sink;
}

KEEP void outer(void (*routine)(unsigned long)) {
  caller(routine);
  ++sink;
}

int main(int argc, char** argv) {
#define RUN_IF_NAMED(name) \
  if (argc > 1 && !strcmp(argv[1], #name)) outer(name)
  RUN_IF_NAMED(leaf);
  RUN_IF_NAMED(pushes);
  RUN_IF_NAMED(calls);
  RUN_IF_NAMED(aligns);
  RUN_IF_NAMED(frame_in_r12);
  RUN_IF_NAMED(uses_red_zone);
  RUN_IF_NAMED(wrong_tables);
  RUN_IF_NAMED(hides_its_frame);
  return sink != 2;
}
