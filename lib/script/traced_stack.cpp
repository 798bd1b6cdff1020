#include "sonde/script/traced_stack.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::script {
namespace {

// Our own program, which may have no name, is called by one of these.
size_t count_tracing_frames(const replay::Frames& frames, std::span<const replay::FrameId> stack) {
  constexpr size_t kMostTracingFrames = 8;
  constexpr std::string_view kTracing[] = {"bpf_prog_",    "bpf_trace_run", "__bpf_trace_",
                                           "__traceiter_", "perf_trace_",   "trace_contention_"};
  size_t count = std::min(stack.size(), kMostTracingFrames);
  for (; count > 0; --count)
    if (frames[stack[count - 1]].kernel && starts_with_any(frames.function_of(stack[count - 1]).name, kTracing)) break;
  return count;
}

}  // namespace

std::span<const replay::FrameId> traced_stack(replay::Replay& replay, const replay::Sample& sample, StackPart part) {
  // A user stack that nobody wants must not count as one that was cut.
  replay::Sample wanted = sample;
  if (part == StackPart::kKernel) {
    wanted.callchain = sample.callchain.first(sample.callchain.find(PERF_CONTEXT_USER));
    wanted.misc = sample.cpu_mode();
    wanted.registers = {};
    wanted.stack = {};
    wanted.edits = {};
  }
  const std::span<const replay::FrameId> stack = replay.stack(wanted).frames;
  const replay::Frames& frames = replay.frames();
  if (part != StackPart::kUser) return stack.subspan(count_tracing_frames(frames, stack));
  return {std::ranges::find_if(stack, [&](replay::FrameId frame) { return !frames[frame].kernel; }), stack.end()};
}

std::vector<replay::FunctionId> functions_of(const replay::Frames& frames, std::span<const replay::FrameId> stack) {
  std::vector<replay::FunctionId> functions;
  functions.reserve(stack.size());
  for (const replay::FrameId frame : stack) functions.push_back(frames[frame].function);
  return functions;
}

std::optional<std::span<const replay::FrameId>> frames_in_interrupt(const replay::Frames& frames,
                                                                    std::span<const replay::FrameId> stack) {
  constexpr std::string_view kEntries[] = {"asm_sysvec_", "asm_common_interrupt", "sysvec_",     "common_interrupt",
                                           "fred_extint", "el1h_64_irq",          "el0t_64_irq", "el0t_32_irq"};
  const auto entry = std::ranges::find_if(stack, [&](replay::FrameId frame) {
    return frames[frame].kernel && starts_with_any(frames.function_of(frame).name, kEntries);
  });
  if (entry == stack.end()) return std::nullopt;
  return std::span(stack.begin(), entry + 1);
}

void UnnamedTally::count(const replay::Frames& frames, std::span<const replay::FrameId> stack) {
  ++stacks_;
  std::vector<const symbols::Object*> counted;
  for (const replay::FrameId frame : stack) {
    const replay::Function& function = frames.function_of(frame);
    if (function.resolved() || std::ranges::count(counted, function.object) != 0) continue;
    counted.push_back(function.object);
    ++unnamed_[function.object];
  }
}

std::vector<replay::UnnamedCode> UnnamedTally::code() const {
  std::vector<replay::UnnamedCode> all;
  all.reserve(unnamed_.size());
  for (const auto& [object, count] : unnamed_)
    all.push_back({.object = object,
                   .stack_samples = count,
                   .stack_share = static_cast<double>(count) / static_cast<double>(stacks_)});
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace sonde::script
