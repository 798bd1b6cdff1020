// Samples arranged as the timeline viewers want them: one run for each event of each thread.
#pragma once

#include <string>
#include <vector>

#include "sonde/digest/digest.h"

namespace sonde::formats {

struct Track {
  std::string name;
  uint32_t event, thread;
  uint64_t period = 0;
  std::vector<digest::Moment> moments;
};

// By event, then heaviest first. Unless `in_time`, each entry is one moment, at time 0.
std::vector<Track> make_tracks(const digest::Digest& digest, bool in_time);

}  // namespace sonde::formats
