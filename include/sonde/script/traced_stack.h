// The stack of an event that a tracepoint or one of our BPF programs reported.
#pragma once

#include <optional>
#include <span>

#include "sonde/replay/replay.h"

namespace sonde::script {

enum class StackPart { kWhole, kUser, kKernel };

// Leaf first, without the frames of the tracing itself. Valid until the replay is asked for another stack.
std::span<const replay::FrameId> traced_stack(replay::Replay& replay, const replay::Sample& sample, StackPart part);

std::vector<replay::FunctionId> functions_of(const replay::Frames& frames, std::span<const replay::FrameId> stack);

// Where an interrupt ran the code, and so not the thread that happened to be on the CPU: the frames that are its own.
std::optional<std::span<const replay::FrameId>> frames_in_interrupt(const replay::Frames& frames,
                                                                    std::span<const replay::FrameId> stack);

}  // namespace sonde::script
