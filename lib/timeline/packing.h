// Base64 and decompression, for what HTML files and trace.dat hold.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sonde::timeline {

// The element of our HTML that holds the ftrace text where it is too large, or not safe, to stand there as it is.
constexpr std::string_view kPackedTextTag = R"(<script class="packed-trace-data" type="application/zstd;base64">)";

std::string to_base64(std::string_view bytes);
// Skips whatever is not in the alphabet.
std::string from_base64(std::string_view text);

// Both grow their result as the data comes, so a stated size costs nothing. Nothing where the data is damaged or would
// come to more than `limit` bytes.
std::optional<std::string> unpack_zstd(std::string_view packed, size_t limit);
std::optional<std::string> unpack_zlib(std::string_view packed, size_t limit);

}  // namespace sonde::timeline
