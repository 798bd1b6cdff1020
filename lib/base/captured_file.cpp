#include "sonde/base/captured_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "sonde/base/compression.h"
#include "sonde/base/input.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

// A page has its viewer first, and its trace after that. zstd gives nothing until it has a whole block.
constexpr size_t kCaptureHeadSize = size_t{256} << 10;

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::any_of(phrases.begin(), phrases.end(),
                     [&](std::string_view phrase) { return text.find(phrase) != std::string_view::npos; });
}

// "1234.567890: ", as the lines of ftrace, trace-cmd and perf script have it.
bool has_event_time(std::string_view text) {
  constexpr size_t kFewestDecimals = 6;
  for (size_t point = text.find('.'); point != std::string_view::npos; point = text.find('.', point + 1)) {
    const std::string_view rest = text.substr(point + 1);
    const size_t decimals = std::min(rest.find_first_not_of("0123456789"), rest.size());
    if (decimals >= kFewestDecimals && rest.substr(decimals).starts_with(": ")) return true;
  }
  return false;
}

// A Perfetto trace is a protobuf that repeats its first field, and has no other. A pprof profile soon has others.
bool is_run_of_packets(std::string_view bytes) {
  constexpr char kPacketTag = '\n';
  constexpr unsigned kBitsPerByte = 7, kMostBits = 35;
  constexpr uint8_t kMoreFollows = 0x80;
  while (bytes.starts_with(kPacketTag)) {
    bytes.remove_prefix(1);
    uint64_t size = 0;
    for (unsigned shift = 0; shift < kMostBits && !bytes.empty(); shift += kBitsPerByte) {
      const auto byte = static_cast<uint8_t>(bytes.front());
      bytes.remove_prefix(1);
      size |= static_cast<uint64_t>(byte % kMoreFollows) << shift;
      if (byte < kMoreFollows) break;
    }
    if (size >= bytes.size()) return true;
    bytes.remove_prefix(size);
  }
  return false;
}

bool is_plain_capture(std::string_view head) {
  if (head.empty()) return false;
  if (is_run_of_packets(head)) return true;
  const InputKind kind = input_kind(head);
  if (kind == InputKind::kHtml)
    return mentions_any(head, {R"(<script id="timeline")", R"(trace-data")", "linuxPerfData", "Android System Trace"});
  if (kind == InputKind::kRecording || kind == InputKind::kBundle || kind == InputKind::kTraceDat ||
      kind == InputKind::kCompressed)
    return true;
  // xz, bzip2, lz4, zip and tar may hold anything.
  constexpr size_t kTarMagicOffset = 257;
  for (const std::string_view magic : {"\xfd\x37zXZ", "BZh", "\x04\x22\x4d\x18", "PK\3\4"})
    if (head.starts_with(magic)) return true;
  if (head.substr(std::min(head.size(), kTarMagicOffset)).starts_with("ustar")) return true;
  return is_utf16(head) || mentions_any(head, {"# tracer:", "TRACE:", "\"traceEvents\""}) || has_event_time(head);
}

}  // namespace

bool is_capture(std::string_view head) {
  const std::optional<Codec> codec = codec_of(head);
  if (!codec) return is_plain_capture(head);
  auto decompressor = Decompressor::create(*codec);
  if (!decompressor) return true;
  std::string plain(kCaptureHeadSize, '\0');
  const Result<size_t> size = decompressor->read(head, plain);
  return !size || *size == 0 || is_plain_capture(std::string_view(plain).substr(0, *size));
}

bool holds_capture(const std::string& path) {
  const auto fd = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!fd) return fd.error().code != ENOENT;
  std::string head(kCaptureHeadSize, '\0');
  const Result<size_t> size = read_fully(fd->get(), head.data(), head.size());
  return !size || is_capture(std::string_view(head).substr(0, *size));
}

}  // namespace sonde
