#include <asm/perf_regs.h>
#include <sys/uio.h>

#include "sonde/base/file.h"
#include "sonde/base/text.h"
#include "sonde/capture/description.h"
#include "sonde/capture/off_cpu.h"

namespace sonde::capture {
namespace {

#if defined(__x86_64__)
constexpr int kStackRegister = PERF_REG_X86_SP, kCodeRegister = PERF_REG_X86_IP;
#elif defined(__aarch64__)
constexpr int kStackRegister = PERF_REG_ARM64_SP, kCodeRegister = PERF_REG_ARM64_PC;
#else
constexpr int kStackRegister = -1, kCodeRegister = -1;
#endif

std::string read_stack(int tid, uint64_t address, size_t size) {
  std::string stack(size, '\0');
  const iovec here{stack.data(), size}, there{reinterpret_cast<void*>(address), size};
  stack.resize(std::max<ssize_t>(::process_vm_readv(tid, &here, 1, &there, 1, 0), 0) / 8 * 8);
  return stack;
}

void append_user_state(std::string& fields, const perf_event_attr& attr, int tid, uint64_t sp, uint64_t pc) {
  append_bytes(fields, uint64_t{PERF_SAMPLE_REGS_ABI_64});
  for (int bit = 0; bit < 64; ++bit)
    if (attr.sample_regs_user >> bit & 1)
      append_bytes(fields, bit == kStackRegister ? sp : bit == kCodeRegister ? pc : uint64_t{0});
  constexpr size_t kLargestCopy = 64000;  // leaves room in the record for the other fields
  const std::string stack = read_stack(tid, sp, std::min<size_t>(attr.sample_stack_user, kLargestCopy));
  append_bytes(fields, uint64_t{stack.size()});
  if (!stack.empty()) fields.append(stack).append(bytes_of(uint64_t{stack.size()}));
}

}  // namespace

Event off_cpu_event() {
  Event event = software_event(std::string(kOffCpuEventName), PERF_COUNT_SW_CONTEXT_SWITCHES);
  event.attr.sample_period = 1;
  event.levels_chosen = true;  // switches happen in the kernel, so user space alone would see none
  return event;
}

std::string sample_sleeping_threads(std::span<const Thread> threads, const perf_event_attr& attr, uint64_t id) {
  const RecordLayout layout(attr.sample_type);
  std::string samples;
  for (const Thread& thread : threads) {
    const uint64_t time = clock_nanos(attr.clockid);
    // "running", or the system call and its arguments, the stack pointer and the address of the code.
    const std::string state =
        read_trimmed(fmt::format("/proc/{}/task/{}/syscall", thread.pid, thread.tid)).value_or("");
    const std::vector<std::string_view> words = split(state, ' ');
    if (words.size() < 3) continue;
    const uint64_t sp = parse_integer<uint64_t>(words[words.size() - 2], 16).value_or(0);
    const uint64_t pc = parse_integer<uint64_t>(words.back(), 16).value_or(0);
    if (pc == 0) continue;  // a kernel thread, or a zombie

    std::string fields;
    const uint64_t chain[] = {2, PERF_CONTEXT_USER, pc};
    if (attr.sample_type & PERF_SAMPLE_CALLCHAIN)
      fields += attr.exclude_callchain_user ? bytes_of(uint64_t{0}) : bytes_of(chain);
    if (attr.sample_type & PERF_SAMPLE_RAW) fields.append(bytes_of(uint32_t{4})).append(4, '\0');
    if (attr.sample_type & PERF_SAMPLE_STACK_USER) append_user_state(fields, attr, thread.tid, sp, pc);
    // The period of 0 tells the stage that a real sample of this thread is to be preferred.
    layout.append_sample(samples, PERF_RECORD_MISC_USER, pc, {thread.pid, thread.tid, time, 0, id}, 0, fields);
  }
  return samples;
}

}  // namespace sonde::capture
