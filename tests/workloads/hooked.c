// Hooks a slow BPF program to getpgid, says so, and then calls it for ever. It affects the whole machine.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  enum { kRounds = 2000 };
  const struct bpf_insn count_down[] = {
      {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = kRounds},
      {.code = BPF_ALU64 | BPF_SUB | BPF_K, .dst_reg = BPF_REG_0, .imm = 1},
      {.code = BPF_JMP | BPF_JNE | BPF_K, .dst_reg = BPF_REG_0, .off = -2},
      {.code = BPF_JMP | BPF_EXIT},
  };
  LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
              .attach_btf_id = libbpf_find_vmlinux_btf_id("__x64_sys_getpgid", BPF_TRACE_FENTRY));
  const int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "count_down", "GPL", count_down,
                                    sizeof count_down / sizeof *count_down, &options);
  if (program < 0 || bpf_raw_tracepoint_open(NULL, program) < 0) {
    perror("cannot hook getpgid");
    return 1;
  }
  puts("hooked");
  fflush(stdout);
  for (;;) getpgid(0);
}
