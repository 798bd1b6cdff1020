// What sort a lock is, who asked for it, and what it is called.
#pragma once

#include <span>
#include <string>

#include "sonde/replay/address_space.h"
#include "sonde/replay/frames.h"

namespace sonde::lock {

// How many frames, from the leaf, are the lock's own code. The next one asked for the lock.
size_t count_locking_frames(const replay::Frames& frames, std::span<const replay::FrameId> stack);

// From the flags of bpf/lock_flags.h, and for a futex from the locking frames.
std::string_view type_of(uint32_t flags, const replay::Frames& frames, std::span<const replay::FrameId> locking);

// Whether `wanted` is the type, or the part of it before a colon.
bool is_of_type(std::string_view type, std::string_view wanted);
Status check_type(std::string_view wanted);

// Such as "table_lock" or "pool+0x28". Empty for a lock on the heap or a stack.
std::string user_variable_at(const replay::AddressSpace& space, uint64_t address);
std::string kernel_lock_name(uint64_t address, uint32_t flags, const replay::Frames& frames,
                             std::span<const replay::FrameId> stack);

// Such as "main+0x1c".
std::string place_name(const replay::Frames& frames, replay::FrameId frame);

}  // namespace sonde::lock
