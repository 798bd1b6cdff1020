#include <asm/perf_regs.h>

#include <algorithm>
#include <limits>

#include "sonde/base/file.h"
#include "sonde/base/process.h"
#include "sonde/base/text.h"
#include "sonde/bpf/stack_joiner.h"
#include "sonde/capture/description.h"
#include "sonde/record/kernel_stacks.h"
#include "sonde/record/off_cpu.h"
#include "sonde/runtimes/tracker.h"

namespace sonde::record {
namespace {

#if defined(__x86_64__)
constexpr int kStackRegister = PERF_REG_X86_SP;
constexpr int kCodeRegister = PERF_REG_X86_IP;
#elif defined(__aarch64__)
constexpr int kStackRegister = PERF_REG_ARM64_SP;
constexpr int kCodeRegister = PERF_REG_ARM64_PC;
#else
constexpr int kStackRegister = -1;
constexpr int kCodeRegister = -1;
#endif

// Empty where the thread's memory may not be read.
std::string read_stack(int tid, uint64_t address, size_t size) {
  std::string stack(size, '\0');
  const size_t copied = read_process_memory(tid, address, stack.data(), size);
  stack.resize(copied - copied % sizeof(uint64_t));
  return stack;
}

struct SleepingPlace {
  uint64_t sp;
  uint64_t pc;
};

// The file holds "running", or the system call and its arguments, the stack pointer and the address of the code.
std::optional<SleepingPlace> sleeping_place(const capture::Thread& thread) {
  const auto state = read_trimmed(fmt::format("/proc/{}/task/{}/syscall", thread.pid, thread.tid));
  if (!state) return std::nullopt;  // it has exited, or may not be traced
  const std::vector<std::string_view> words = split(*state, ' ');
  if (words.size() < 3) return std::nullopt;
  const auto sp = parse_integer<uint64_t>(words[words.size() - 2], 16);
  const auto pc = parse_integer<uint64_t>(words.back(), 16);
  if (!sp || !pc || *pc == 0) return std::nullopt;  // a kernel thread, or a zombie
  return SleepingPlace{*sp, *pc};
}

// A value for each bit of `mask`. Only two of them are known.
std::vector<uint64_t> registers_at(const SleepingPlace& place, uint64_t mask) {
  std::vector<uint64_t> values;
  for (int bit = 0; bit < std::numeric_limits<uint64_t>::digits; ++bit) {
    if (!(mask & (uint64_t{1} << bit))) continue;
    uint64_t& value = values.emplace_back(0);
    if (bit == kStackRegister) value = place.sp;
    if (bit == kCodeRegister) value = place.pc;
  }
  return values;
}

}  // namespace

capture::Event off_cpu_event() {
  capture::Event event = capture::software_event(std::string(kOffCpuEventName), PERF_COUNT_SW_CONTEXT_SWITCHES);
  event.attr.sample_period = 1;
  event.is_auxiliary = true;
  event.levels_chosen = true;  // switches happen in the kernel, so user space alone would see none
  return event;
}

std::string sample_sleeping_threads(std::span<const capture::Thread> threads, const perf_event_attr& attr, uint64_t id,
                                    std::string_view kallsyms, runtimes::Tracker* runtimes) {
  constexpr size_t kLargestCopy = 63000;  // leaves room in the record for the other fields
  struct Sleeper {
    capture::Thread thread;
    uint64_t time;
    SleepingPlace place;
    std::string stack, runtime_frames;
  };
  std::vector<Sleeper> sleepers;
  std::vector<std::string> kernel_stacks;
  for (const capture::Thread& thread : threads) {
    const uint64_t time = capture::clock_nanos(attr.clockid);
    const std::optional<SleepingPlace> place = sleeping_place(thread);
    if (!place) continue;
    const size_t size = std::min<size_t>(attr.sample_stack_user, kLargestCopy);
    sleepers.push_back({thread, time, *place, read_stack(thread.tid, place->sp, size)});
    if (runtimes) sleepers.back().runtime_frames = runtimes->read_sleeper(thread.pid, place->sp);
    kernel_stacks.push_back(kallsyms.empty() || attr.exclude_callchain_kernel ? "" : read_kernel_stack(thread));
  }
  const std::vector<std::vector<uint64_t>> kernel_frames = kernel_stack_addresses(kernel_stacks, kallsyms);

  const perfdata::SampleLayout layout(attr);
  std::string samples;
  for (size_t index = 0; index < sleepers.size(); ++index) {
    const auto& [thread, time, place, stack, runtime_frames] = sleepers[index];
    const std::vector<uint64_t>& in_kernel = kernel_frames[index];
    std::vector<uint64_t> chain = in_kernel;
    if (!in_kernel.empty()) chain.insert(chain.begin(), PERF_CONTEXT_KERNEL);
    if (!attr.exclude_callchain_user) chain.insert(chain.end(), {PERF_CONTEXT_USER, place.pc});
    const std::vector<uint64_t> registers = registers_at(place, attr.sample_regs_user);

    perfdata::Sample sample{.pid = thread.pid, .tid = thread.tid, .cpu = 0};
    sample.misc = in_kernel.empty() ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
    sample.ip = in_kernel.empty() ? place.pc : in_kernel.front();
    sample.time = time;
    sample.id = id;
    sample.period = 0;  // tells the stage that a real sample of this thread is to be preferred
    sample.callchain = perfdata::Words::of(chain);
    sample.registers_abi = PERF_SAMPLE_REGS_ABI_64;
    sample.registers = perfdata::Words::of(registers);
    sample.stack = stack;
    if (!runtime_frames.empty())
      layout.append_record(samples, bpf::kRecordRuntimeFrames, 0, runtime_frames,
                           {.pid = thread.pid, .tid = thread.tid, .time = time, .id = id});
    layout.append_sample(samples, sample);
  }
  return samples;
}

}  // namespace sonde::record
