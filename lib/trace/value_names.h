// The names of flags and other constants, without their prefixes, as perf prints them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace sonde::trace {

struct ValueName {
  uint64_t value;
  std::string_view name;
};

// A value is one of the `choices` in the bits of `choice_mask`, and any of the `flags` in the others.
struct ValueNames {
  std::string_view set;
  uint64_t choice_mask;
  std::span<const ValueName> choices, flags;

  // Whether 0 means something of its own.
  bool names_zero() const;
  // Such as "WRONLY|CREAT|0x4000000".
  void append(uint64_t value, std::string& out) const;
};

// Null where there is no such set.
const ValueNames* find_value_names(std::string_view set);

// Such as "ENOENT", the kernel's own too. The number, for one that has no name.
std::string errno_name(uint32_t code);
std::string errno_meaning(uint32_t code);

}  // namespace sonde::trace
