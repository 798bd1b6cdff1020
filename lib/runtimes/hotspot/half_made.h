// How much of its frame compiled x86-64 code has while it makes it or takes it down, by its instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::runtimes::hotspot {

struct Extent {
  uint64_t below_return = 0;       // bytes from the stack pointer to the return address
  bool has_frame_pointer = false;  // the caller's is just below that, and no longer in its register

  bool operator==(const Extent&) const = default;
};

// Once these instructions, from a method's entry on, have run.
std::optional<Extent> extent_after(std::string_view prologue);
// None unless a return is only a few instructions ahead, with nothing on the way but taking the frame down.
std::optional<Extent> extent_before(std::string_view code);

}  // namespace sonde::runtimes::hotspot
