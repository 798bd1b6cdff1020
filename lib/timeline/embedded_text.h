// The script elements in which a page holds its ftrace text.
#pragma once

#include <string_view>

namespace sonde::timeline {

// systrace's own, where other tools look. Its other attributes vary.
constexpr std::string_view kPlainTextTagStart = R"(<script class="trace-data")";
// Ours, for text that is too large, or not safe, to stand in the page as it is.
constexpr std::string_view kPackedTextTag = R"(<script class="packed-trace-data" type="application/zstd;base64">)";

// Real traces compress about 20 times. Data that claims far more is damaged.
constexpr size_t kLargestCompressionRatio = 2000;

}  // namespace sonde::timeline
