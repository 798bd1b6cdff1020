#include "atrace_import.h"

#include <optional>
#include <string>

#include "sonde/base/compression.h"
#include "sonde/base/input.h"
#include "sonde/timeline/import.h"

namespace sonde::timeline {
namespace {

struct PackedAtrace {
  std::string_view line_end;  // the terminal of `adb shell` puts this for every line feed, in the stream too
  std::string_view stream;
};

std::optional<PackedAtrace> find_packed_atrace(std::string_view bytes) {
  constexpr std::string_view kMark = "TRACE:";
  const size_t mark = bytes.substr(0, kInputHeadSize).find(kMark);
  if (mark == std::string_view::npos) return std::nullopt;
  bytes.remove_prefix(mark + kMark.size());
  const size_t feed = bytes.find_first_not_of('\r');
  if (feed == std::string_view::npos || bytes[feed] != '\n') return std::nullopt;
  const PackedAtrace packed{bytes.substr(0, feed + 1), bytes.substr(feed + 1)};
  for (const std::string_view zlib_header : {"\x78\x01", "\x78\x5e", "\x78\x9c", "\x78\xda"})
    if (packed.stream.starts_with(zlib_header)) return packed;
  return std::nullopt;
}

std::string with_plain_line_feeds(const PackedAtrace& packed) {
  std::string restored;
  std::string_view rest = packed.stream;
  for (size_t end = rest.find(packed.line_end); end != std::string_view::npos; end = rest.find(packed.line_end)) {
    restored.append(rest.substr(0, end)).push_back('\n');
    rest.remove_prefix(end + packed.line_end.size());
  }
  return restored.append(rest);
}

// Returns whether the stream is whole. What comes before any damage is in `text`.
Result<bool> inflate_atrace(std::string_view stream, std::string& text) {
  constexpr size_t kStep = size_t{1} << 20;
  const size_t packed_size = stream.size();
  Decompressor decompressor = SONDE_TRY(Decompressor::create(Codec::kZlib));
  while (true) {
    const size_t used = text.size();
    text.resize(used + kStep);
    const Result<size_t> count = decompressor.read(stream, std::span(text).subspan(used));
    text.resize(used + (count ? *count : 0));
    if (decompressor.is_whole() || text.size() == used) return decompressor.is_whole();
    SONDE_TRY(check_expansion(packed_size, text.size(), packed_size - stream.size()));
  }
}

}  // namespace

bool is_packed_atrace(std::string_view head) { return find_packed_atrace(head).has_value(); }

Status import_packed_atrace(std::string_view bytes, std::string_view name, Trace& trace) {
  const std::optional<PackedAtrace> packed = find_packed_atrace(bytes);
  if (!packed) return fail("{} is not the output of 'atrace -z'", name);
  std::string text;
  if (!SONDE_TRY(inflate_atrace(with_plain_line_feeds(*packed), text))) {
    text.resize(text.rfind('\n') + 1);
    if (text.empty())
      return fail("{} is compressed, but is damaged or cut short at its very start", name).with_hint("copy it again");
    trace.warnings.push_back(cut_short_notice(std::string(name)));
  }
  return import_text(trace.keep(std::move(text)), name, trace);
}

}  // namespace sonde::timeline
