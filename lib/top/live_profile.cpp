#include "sonde/top/live_profile.h"

#include <algorithm>
#include <cmath>

#include "sonde/profile/counting.h"
#include "sonde/replay/shortcomings.h"

namespace sonde::top {

void LiveProfile::catch_up() {
  live_.feed_replay();
  profiles_.catch_up();
}

void LiveProfile::update(bool keep_old) {
  const uint64_t nanos = std::max<uint64_t>(live_.fed_nanos() - interval_start_, 1);
  const double seconds = static_cast<double>(nanos) / kNanosPerSecond;
  interval_start_ = live_.fed_nanos();
  rates_.clear();
  for (const profile::Totals& totals : profiles_.update(keep_old)) {
    rates_.push_back(static_cast<double>(totals.samples) / seconds);
    samples_ += totals.samples;
  }
}

void LiveProfile::skip_interval() {
  interval_start_ = live_.fed_nanos();
  for (const profile::Totals& totals : profiles_.skip_interval()) samples_ += totals.samples;
}

std::string LiveProfile::status(uint32_t event) const {
  return fmt::format("{} samples/s, {} lost", format_count(event < rates_.size() ? std::llround(rates_[event]) : 0),
                     format_count(live_.replay().losses().lost));
}

std::vector<Notice> LiveProfile::notices() const {
  std::vector<Notice> notices = replay::shortcomings(live_.replay(), samples_);
  profile::add_unnamed_code_notices(profile(), notices);
  return notices;
}

}  // namespace sonde::top
