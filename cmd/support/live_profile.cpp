#include "support/live_profile.h"

#include <cmath>

#include "sonde/base/progress.h"
#include "support/input.h"

namespace sonde::cmd {

LiveProfile::LiveProfile(const perfdata::Metadata& metadata, const replay::ReplayOptions& replay,
                         const profile::ProfileOptions& options)
    : replay_(metadata, replay), profiles_(replay_, options), interval_start_(monotonic_nanos()) {}

Status LiveProfile::write(std::string_view records) {
  round_ += records;
  return {};
}

Status LiveProfile::end_round() {
  append_bytes(round_, perf_event_header{perfdata::kRecordFinishedRound, 0, sizeof(perf_event_header)});
  const auto records = std::make_shared<const std::string>(std::exchange(round_, {}));
  const std::lock_guard lock(mutex_);
  rounds_.push_back({*records, records});
  return {};
}

void LiveProfile::catch_up(bool last) {
  std::vector<perfdata::Chunk> rounds;
  {
    const std::lock_guard lock(mutex_);
    rounds.swap(rounds_);
  }
  for (const perfdata::Chunk& round : rounds) replay_.push(round);
  if (last) replay_.end_input();
  profiles_.catch_up();
}

void LiveProfile::update(bool keep_old) {
  const uint64_t now = monotonic_nanos(), length = now - std::exchange(interval_start_, now);
  rates_.clear();
  for (const profile::Totals& totals : profiles_.update(keep_old)) {
    rates_.push_back(1e9 * totals.samples / std::max<uint64_t>(length, 1));
    samples_ += totals.samples;
  }
}

void LiveProfile::skip_interval() {
  interval_start_ = monotonic_nanos();
  for (const profile::Totals& totals : profiles_.skip_interval()) samples_ += totals.samples;
}

std::string LiveProfile::status(uint32_t event) const {
  return fmt::format("{} samples/s, {} lost", format_count(event < rates_.size() ? std::llround(rates_[event]) : 0),
                     format_count(replay_.losses().lost));
}

std::vector<perfdata::Notice> LiveProfile::notices() {
  std::vector<Notice> notices = replay::shortcomings(replay_, samples_);
  profile::add_unnamed_code_notices(profile(), notices);
  return notices;
}

}  // namespace sonde::cmd
