// Machine code at address 0, with no tables.
#pragma once

#include <string>

#include "sonde/unwind/inference.h"

namespace sonde::testing {

struct PlainCode final : unwind::Code {
  explicit PlainCode(std::string_view code) : bytes(code) {}

  std::string_view bytes_at(uint64_t address, size_t size) const override {
    return address < bytes.size() ? std::string_view(bytes).substr(address, size) : "";
  }
  std::optional<Span> function_before(uint64_t /*address*/) const override { return function; }

  std::string bytes;
  std::optional<Span> function;
};

}  // namespace sonde::testing
