// Joins a live replay to a decaying profile, and keeps the rate of each event.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/profile/live.h"
#include "sonde/record/live_replay.h"

namespace sonde::top {

class LiveProfile {
 public:
  LiveProfile(record::LiveReplay& live, const profile::ProfileOptions& options)
      : live_(live), profiles_(live.replay(), options) {}

  // Counts the samples that have come.
  void catch_up();
  // Ends an interval. `keep_old` decays the earlier ones and does not drop them.
  void update(bool keep_old);
  void skip_interval();

  const profile::Profile& profile() const { return profiles_.shown(); }
  // "3,998 samples/s, 0 lost", of the event in the last interval.
  std::string status(uint32_t event) const;
  std::vector<Notice> notices() const;

 private:
  record::LiveReplay& live_;
  profile::DecayingProfile profiles_;
  uint64_t interval_start_ = 0;  // as LiveReplay::fed_nanos() counts
  uint64_t samples_ = 0;
  std::vector<double> rates_;  // by event
};

}  // namespace sonde::top
