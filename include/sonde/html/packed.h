// Bulk data in a page. A browser reads varints in base64 much faster than the same numbers in JSON.
#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

#include "sonde/base/output.h"

namespace sonde::html {

inline void append_varint(std::string& bytes, uint64_t number) {
  protozero::write_varint(std::back_inserter(bytes), number);
}

void write_base64(std::string_view bytes, Output& out);
// White space is passed over. Nothing where the rest is not base64.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace sonde::html
