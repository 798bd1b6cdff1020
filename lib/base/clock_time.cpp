#include "sonde/base/clock_time.h"

#include <algorithm>
#include <ctime>
#include <optional>

#include "sonde/base/text.h"

namespace sonde {
namespace {

// A time as it was written.
struct WrittenTime {
  std::optional<std::tm> date;
  std::optional<int> days_ago;
  std::tm time_of_day{};
  std::optional<long> zone;  // seconds east of Greenwich
};

// Removes what strptime(3) takes.
std::optional<std::tm> take_fields(std::string& text, const char* format) {
  std::tm fields{};
  const char* const rest = ::strptime(text.c_str(), format, &fields);
  if (!rest) return std::nullopt;
  text.erase(0, rest - text.c_str());
  return fields;
}

bool take_word(std::string& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.erase(0, word.size());
  return true;
}

bool is_real_date(const std::tm& date) {
  std::tm normal = date;
  ::timegm(&normal);
  return normal.tm_mday == date.tm_mday;
}

std::optional<WrittenTime> parse_written_time(std::string text) {
  WrittenTime written;
  if (take_word(text, "today")) written.days_ago = 0;
  if (!written.days_ago && take_word(text, "yesterday")) written.days_ago = 1;
  if (!written.days_ago) written.date = take_fields(text, "%Y-%m-%d");
  if (written.date && !is_real_date(*written.date)) return std::nullopt;
  if ((written.date || written.days_ago) && text.empty()) return written;
  if (written.date) take_word(text, "T");
  std::optional<std::tm> time = take_fields(text, " %H:%M:%S");
  if (!time) time = take_fields(text, " %H:%M");
  if (!time) return std::nullopt;
  written.time_of_day = *time;
  if (trim(text) == "UTC") text = "Z";
  if (const std::optional<std::tm> zone = take_fields(text, " %z")) written.zone = zone->tm_gmtoff;
  return text.empty() ? std::optional(written) : std::nullopt;
}

// On its own date, or else so many days after the one that `anchor` is in.
std::time_t seconds_of(const WrittenTime& written, std::time_t anchor, int days_later) {
  std::tm fields{};
  const std::time_t in_zone = anchor + written.zone.value_or(0);
  if (written.date)
    fields = *written.date;
  else if (written.zone)
    ::gmtime_r(&in_zone, &fields);
  else
    ::localtime_r(&anchor, &fields);
  fields.tm_mday += days_later;
  fields.tm_hour = written.time_of_day.tm_hour;
  fields.tm_min = written.time_of_day.tm_min;
  fields.tm_sec = written.time_of_day.tm_sec;
  fields.tm_isdst = -1;
  return written.zone ? ::timegm(&fields) - *written.zone : std::mktime(&fields);
}

uint64_t nanos_of_seconds(std::time_t seconds) {
  return std::clamp<int64_t>(seconds, 0, INT64_MAX / kNanosPerSecond) * kNanosPerSecond;
}

std::optional<uint64_t> parse_time_ago(std::string_view text, uint64_t now) {
  constexpr std::string_view kAgo = " ago";
  if (text == "now") return now;
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.ends_with(kAgo)) text.remove_suffix(kAgo.size());
  if (text.empty() || text.back() <= '9') return std::nullopt;  // a bare number could mean anything
  const Result<uint64_t> nanos = parse_duration(text);
  return nanos ? std::optional(now - std::min(now, *nanos)) : std::nullopt;
}

Result<uint64_t> parse_clock_time(std::string_view text, uint64_t now, std::optional<uint64_t> after) {
  text = trim(text);
  if (const std::optional<uint64_t> ago = parse_time_ago(text, now)) return *ago;
  if (const auto seconds = text.starts_with('@') ? parse_integer<std::time_t>(text.substr(1)) : std::nullopt)
    return nanos_of_seconds(*seconds);
  const std::optional<WrittenTime> written = parse_written_time(std::string(text));
  if (!written)
    return usage_error("'{}' is not a time", text)
        .with_hint("write, say, 02:10, 'yesterday 23:50', '2026-03-01 02:10:30', 2026-03-01T02:10Z or '15m ago'");
  const auto on_day = [&](uint64_t anchor, int days_later) {
    return nanos_of_seconds(seconds_of(*written, static_cast<std::time_t>(anchor / kNanosPerSecond), days_later));
  };
  if (written->date || written->days_ago) return on_day(now, -written->days_ago.value_or(0));
  if (after) return on_day(*after, on_day(*after, 0) >= *after ? 0 : 1);
  return on_day(now, on_day(now, 0) <= now ? 0 : -1);
}

}  // namespace

uint64_t wall_nanos() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * kNanosPerSecond + now.tv_nsec;
}

std::string format_clock_time(uint64_t nanos) {
  const auto seconds = static_cast<std::time_t>(nanos / kNanosPerSecond);
  std::tm fields{};
  ::localtime_r(&seconds, &fields);
  char text[sizeof "2026-03-01 02:10:00"];
  return {text, std::strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &fields)};
}

Result<ClockRange> parse_clock_range(std::string_view since, std::string_view until, uint64_t now) {
  ClockRange range;
  std::optional<uint64_t> after;
  if (!since.empty()) {
    range.since = SONDE_TRY(parse_clock_time(since, now, std::nullopt));
    after = range.since;
  }
  if (!until.empty()) range.until = SONDE_TRY(parse_clock_time(until, now, after));
  if (range.since < range.until) return range;
  return usage_error("there is no time from {} until {}", format_clock_time(range.since),
                     format_clock_time(range.until))
      .with_hint("the end must be later than the start");
}

}  // namespace sonde
