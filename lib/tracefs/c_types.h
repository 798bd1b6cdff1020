// The C integer types that formats name, for casts, sizeof and the elements of dynamic arrays.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::tracefs {

struct IntegerType {
  uint8_t size = 4;
  bool is_signed = true;

  // Cuts `value` to the type's width and extends it again, as a conversion in C does.
  uint64_t convert(uint64_t value) const {
    const unsigned spare = 64 - 8 * size;
    return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(value << spare) >> spare) : value << spare >> spare;
  }
};

// "const unsigned long", "u32", "struct page *". Nothing for a typedef that we do not know.
std::optional<IntegerType> integer_type(std::string_view name, uint8_t long_size);

}  // namespace sonde::tracefs
