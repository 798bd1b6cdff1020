#include "sonde/agent/interval_name.h"

#include <algorithm>
#include <cctype>
#include <ctime>

namespace sonde::agent {
namespace {

constexpr std::string_view kIntervalEnding = ".pb.gz";
constexpr const char* kSecondsInName = "%Y%m%dT%H%M%S";
constexpr uint64_t kMillisPerSecond = 1000;

}  // namespace

std::string plain_name(std::string_view text) {
  constexpr size_t kLongest = 128;
  std::string name(text.substr(0, kLongest));
  std::ranges::replace_if(
      name, [](unsigned char c) { return !std::isalnum(c) && c != '.' && c != '-'; }, '_');
  return name.empty() ? "unknown" : name;
}

std::string IntervalName::text() const {
  const auto seconds = static_cast<std::time_t>(start_millis / kMillisPerSecond);
  std::tm fields{};
  ::gmtime_r(&seconds, &fields);
  char start[sizeof "20260301T021000"];
  const std::string_view written(start, std::strftime(start, sizeof start, kSecondsInName, &fields));
  return fmt::format("{:010}_{}.{:03}Z_{}ms_{}{}", number, written, start_millis % kMillisPerSecond, millis, host,
                     kIntervalEnding);
}

std::optional<IntervalName> IntervalName::parse(std::string_view name) {
  if (!name.ends_with(kIntervalEnding)) return std::nullopt;
  std::string_view rest = name.substr(0, name.size() - kIntervalEnding.size());
  const auto number = parse_integer<int64_t>(take_until(rest, '_'));
  std::tm fields{};
  if (!::strptime(std::string(take_until(rest, '.')).c_str(), kSecondsInName, &fields)) return std::nullopt;
  const auto seconds = static_cast<uint64_t>(::timegm(&fields));
  const auto thousandths = parse_integer<uint16_t>(take_until(rest, 'Z'));
  take_until(rest, '_');
  const auto millis = parse_integer<uint32_t>(take_until(rest, 'm'));
  take_until(rest, '_');
  if (!number || *number < 0 || !thousandths || !millis || seconds > INT64_MAX / kNanosPerSecond) return std::nullopt;
  IntervalName parsed{static_cast<uint64_t>(*number), seconds * kMillisPerSecond + *thousandths, *millis,
                      std::string(rest)};
  // This checks all that was passed over.
  return parsed.text() == name ? std::optional(std::move(parsed)) : std::nullopt;
}

}  // namespace sonde::agent
