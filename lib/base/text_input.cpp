#include "sonde/base/text_input.h"

#include <algorithm>

#include "sonde/base/bytes.h"
#include "sonde/base/compression.h"
#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

void append_code_point(uint32_t code, std::string& text) {
  constexpr unsigned kBitsPerContinuation = 6;
  constexpr uint32_t kContinuationMark = 0x80, kContinuationMask = 0x3f;
  constexpr uint32_t kLeadMarks[] = {0, 0xc0, 0xe0, 0xf0};  // by how many bytes follow
  unsigned following = 0;
  for (const uint32_t first_needing_more : {0x80, 0x800, 0x10000})
    if (code >= first_needing_more) ++following;
  text += static_cast<char>(kLeadMarks[following] | code >> (kBitsPerContinuation * following));
  for (; following > 0; --following)
    text +=
        static_cast<char>(kContinuationMark | (code >> (kBitsPerContinuation * (following - 1)) & kContinuationMask));
}

// What PowerShell makes of `adb shell cat trace > file`.
std::optional<std::string> from_utf16(std::string_view bytes) {
  constexpr uint16_t kByteOrderMark = 0xfeff;
  constexpr uint32_t kHighSurrogate = 0xd800, kSurrogateBits = 10, kSurrogateMask = 0x3ff, kFirstPairedCode = 0x10000;
  if (!is_utf16(bytes)) return std::nullopt;
  ByteReader reader(bytes);
  reader.set_swapped(reader.u16() != kByteOrderMark);
  std::string text;
  while (reader.remaining() >= sizeof(uint16_t)) {
    uint32_t code = reader.u16();
    if ((code & ~kSurrogateMask) == kHighSurrogate)
      code = kFirstPairedCode + ((code & kSurrogateMask) << kSurrogateBits | (reader.u16() & kSurrogateMask));
    append_code_point(code, text);
  }
  return text;
}

}  // namespace

std::optional<std::string> recoded_text(std::string_view bytes) {
  std::optional<std::string> text = from_utf16(bytes);
  if (text) bytes = *text;
  if (bytes.find('\n') != std::string_view::npos || bytes.find('\r') == std::string_view::npos) return text;
  std::string fed(bytes);
  std::replace(fed.begin(), fed.end(), '\r', '\n');
  return fed;
}

Result<std::string> unpacked(std::string bytes, std::string_view name) {
  constexpr size_t kLargestText = size_t{1} << 30;
  const std::optional<Codec> codec = codec_of(bytes);
  if (!codec) return bytes;
  Result<std::string> plain = decompress(*codec, bytes, kLargestText);
  if (!plain) return plain.take_error().within(name).with_hint("copy it again");
  return plain;
}

Result<std::string> read_text_file(const std::string& path) {
  const std::string bytes = SONDE_TRY(unpacked(SONDE_TRY(read_file(path)), path));
  return std::string(without_byte_order_mark(recoded_text(bytes).value_or(bytes)));
}

TextLines::TextLines(std::string_view text, Watcher watcher)
    : text_(text), watcher_(std::move(watcher)), done_(text.size() - without_byte_order_mark(text).size()) {}

void TextLines::report() {
  constexpr size_t kBytesBetweenReports = size_t{4} << 20;
  next_report_ = done_ + kBytesBetweenReports;
  if (watcher_) watcher_(done_);
}

}  // namespace sonde
