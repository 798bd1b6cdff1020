// Samples arranged as the timeline viewers want them: one run for each context, which is one event of one thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sonde/profile/profile.h"

namespace sonde::exporters {

struct Track {
  std::string name;
  profile::Context context;
  uint64_t period = 0;
  std::vector<profile::Moment> moments;
};

// By event, then heaviest first. Unless `in_time`, each bucket is one moment, at time 0.
std::vector<Track> make_tracks(const profile::Profile& profile, bool in_time);

}  // namespace sonde::exporters
