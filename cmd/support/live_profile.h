// Joins a capture to a replay and a decaying profile, for `top`.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "sonde/capture/sink.h"
#include "sonde/perfdata/reader.h"
#include "sonde/profile/live.h"

namespace sonde::cmd {

// The sink's side may be called from the capture's thread. All else belongs to the thread that made it.
class LiveProfile : public capture::RecordSink {
 public:
  LiveProfile(const perfdata::Metadata& metadata, const replay::ReplayOptions& replay,
              const profile::ProfileOptions& options);

  Status write(std::string_view records) override;
  Status end_round() override;
  Status finish() override { return end_round(); }

  // Replays the rounds that have come, and with `last` all that was held back too.
  void catch_up(bool last = false);
  // Ends an interval. `keep_old` decays the earlier ones and does not drop them.
  void update(bool keep_old);
  void skip_interval();

  const profile::Profile& profile() const { return profiles_.shown(); }
  // "3,998 samples/s, 0 lost", of the event in the last interval.
  std::string status(uint32_t event) const;
  std::vector<perfdata::Notice> notices();

 private:
  std::mutex mutex_;
  std::string round_;
  std::vector<perfdata::Chunk> rounds_;  // guarded by mutex_

  replay::Replay replay_;
  profile::DecayingProfile profiles_;
  uint64_t interval_start_, samples_ = 0;
  std::vector<double> rates_;  // by event
};

}  // namespace sonde::cmd
