// The registers of one frame, and the copy of the stack that goes with them.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "sonde/perfdata/records.h"
#include "sonde/unwind/rule.h"

namespace sonde::unwind {

// From a recording's arch feature; none for machines that we cannot unwind.
std::optional<Arch> arch_named(std::string_view name);
std::optional<Arch> host_arch();
// The attr.sample_regs_user that unwinding needs.
uint64_t register_mask(Arch arch);

struct Registers {
  // None where the sample has no 64-bit user registers.
  static std::optional<Registers> from_sample(Arch arch, uint64_t mask, const perfdata::Sample& sample);

  std::optional<uint64_t> get(uint64_t number) const {
    if (number >= kRegisterCount || !(known >> number & 1)) return std::nullopt;
    return values[number];
  }
  void set(uint8_t number, std::optional<uint64_t> value) {
    values[number] = value.value_or(0);
    known = (known & ~(uint64_t{1} << number)) | uint64_t{value.has_value()} << number;
  }

  uint64_t pc = 0;
  uint64_t known = 0;  // a bit per register
  std::array<uint64_t, kRegisterCount> values{};
};

struct StackCopy {
  // None outside the copy. Both machines are little-endian, and `size` is at most a word.
  std::optional<uint64_t> read(uint64_t address, size_t size = kWordSize) const {
    const uint64_t offset = address - start;
    if (offset >= bytes.size() || bytes.size() - offset < size) return std::nullopt;
    uint64_t value = 0;
    std::memcpy(&value, bytes.data() + offset, size);
    return value;
  }

  // Among the bytes below the stack pointer that a function may use. They are never copied.
  bool is_in_red_zone(uint64_t address) const {
    constexpr uint64_t kRedZone = 128;
    return start - address - 1 < kRedZone;
  }

  uint64_t start;
  std::string_view bytes;
};

}  // namespace sonde::unwind
