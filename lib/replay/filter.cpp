#include "sonde/replay/filter.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::replay {
namespace {

template <typename List, typename Value>
bool admits(const List& list, const Value& value) {
  return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
}

// Exact, where a double would lose the nanoseconds of a long uptime.
std::optional<uint64_t> parse_seconds(std::string_view text) {
  constexpr size_t kDecimals = 9;
  const std::string_view whole = take_until(text, '.');
  const auto seconds = parse_integer<uint64_t>(whole.empty() ? "0" : whole);
  if (!seconds || *seconds >= UINT64_MAX / kNanosPerSecond || text.size() > kDecimals) return std::nullopt;
  const auto nanos = parse_integer<uint64_t>(std::string(text).append(kDecimals - text.size(), '0'));
  return nanos ? std::optional(*seconds * kNanosPerSecond + *nanos) : std::nullopt;
}

std::optional<TimeRange> parse_absolute_range(std::string_view text) {
  const std::string_view start = take_until(text, ',');
  const auto first = parse_seconds(start), last = parse_seconds(text);
  if (!first || !last || (*last && *last < *first)) return std::nullopt;
  return TimeRange{*first, *last ? *last : UINT64_MAX};
}

std::optional<TimeRange> parse_slice(std::string_view text, const TimeRange& recording) {
  std::optional<double> from = parse_double(take_until(text, '%'));
  if (!from) return std::nullopt;
  std::optional<double> to;
  if (text.starts_with('-') && text.ends_with('%')) {
    to = parse_double(text.substr(1, text.size() - 2));
  } else {
    if (text.empty()) text = "/1";
    const auto slice = text[0] == '/' ? parse_integer<int>(text.substr(1)) : std::nullopt;
    if (!slice) return std::nullopt;
    to = *from * *slice;
    from = *to - *from;
  }
  if (!to || *from < 0 || *to <= *from || *to > 100) return std::nullopt;
  const auto at = [&](double percent) {
    return recording.first +
           static_cast<uint64_t>(static_cast<double>((recording.last - recording.first) & INT64_MAX) * percent / 100);
  };
  return TimeRange{at(*from), *to == 100 ? recording.last : at(*to) - 1};
}

}  // namespace

Result<std::vector<TimeRange>> parse_time_ranges(std::string_view text, const TimeRange& recording) {
  const bool slices = text.find('%') != std::string_view::npos;
  std::vector<TimeRange> ranges;
  std::string list(text);
  if (slices) std::replace(list.begin(), list.end(), ',', ' ');
  for (const std::string_view piece : split(list, ' ')) {
    const auto range = slices ? parse_slice(piece, recording) : parse_absolute_range(piece);
    if (!range)
      return usage_error("--time: '{}' is not a range of time", piece)
          .with_hint("write START,STOP in seconds as 'sonde script' prints them, or a slice such as 10%/2 or 20%-30%");
    ranges.push_back(*range);
  }
  return ranges;
}

bool Filter::admits_moment(int cpu, uint64_t time) const {
  const auto holds = [&](const TimeRange& range) { return time >= range.first && time <= range.last; };
  return admits(cpus, cpu) && (times.empty() || std::any_of(times.begin(), times.end(), holds));
}

bool Filter::admits_function(const Function& function) const {
  if (function.kind == FrameKind::kKernel ? hides_kernel : hides_user) return false;
  return function.name.find(symbol_part) != std::string::npos && admits_code(*function.object, function.name);
}

bool Filter::admits_thread(int pid, int tid, std::string_view comm) const {
  return admits(pids, pid) && admits(tids, tid) && admits(comms, comm);
}

bool Filter::admits_code(const symbols::Object& object, std::string_view function) const {
  return (admits(objects, object.name()) || admits(objects, object.path())) && admits(symbols, function);
}

}  // namespace sonde::replay
