#include "sonde/html/packed.h"

#include <absl/strings/escaping.h>

namespace sonde::html {

void write_base64(std::string_view bytes, Output& out) {
  constexpr size_t kPart = size_t{3} << 16;  // whole groups of three bytes, so only the last part is padded
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += kPart) {
    const std::string_view part = bytes.substr(at, kPart);
    absl::Base64Escape({part.data(), part.size()}, &text);
    out.write(text);
  }
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) return std::nullopt;
  return bytes;
}

}  // namespace sonde::html
