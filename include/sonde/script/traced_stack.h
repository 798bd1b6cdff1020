// The stack of an event that a tracepoint or one of our BPF programs reported.
#pragma once

#include <optional>
#include <span>

#include "sonde/replay/replay.h"
#include "sonde/replay/shortcomings.h"

namespace sonde::script {

enum class StackPart { kWhole, kUser, kKernel };

// Leaf first, without the frames of the tracing itself. Valid until the replay is asked for another stack.
std::span<const replay::FrameId> traced_stack(replay::Replay& replay, const replay::Sample& sample, StackPart part);

std::vector<replay::FunctionId> functions_of(const replay::Frames& frames, std::span<const replay::FrameId> stack);

// Where an interrupt ran the code, and so not the thread that happened to be on the CPU: the frames that are its own.
std::optional<std::span<const replay::FrameId>> frames_in_interrupt(const replay::Frames& frames,
                                                                    std::span<const replay::FrameId> stack);

// Counts the stacks that have an address with no name, by its object.
class UnnamedTally {
 public:
  void count(const replay::Frames& frames, std::span<const replay::FrameId> stack);
  std::vector<replay::UnnamedCode> code() const;

 private:
  uint64_t stacks_ = 0;
  absl::flat_hash_map<const symbols::Object*, uint64_t> unnamed_;
};

}  // namespace sonde::script
