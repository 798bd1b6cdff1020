// The tree and the samples of a flame graph page, packed as varints. page/model.js is the reader.
//
//   for each node but the root:  label * 4 + levels climbed since the last node, up to 3; after a 3, the levels left
//   for each bucket, by node:    nodes since the last bucket, series, number of cells, its cells
//   cell (a slice of time):      slices since the last cell * 4 + flags
//                                flag 2: the number of samples follows; otherwise it is 1
//                                flag 1: period - samples * the series' usual period follows, zigzagged; otherwise 0
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sonde/flamegraph/flame_tree.h"

namespace sonde::flamegraph {

struct PackedSamples {
  // One event of one thread.
  struct Series {
    uint32_t event, thread;
    uint64_t usual_period;
  };

  std::vector<profile::Context> threads;  // only their sources, ids and names count
  std::vector<Series> series;
  uint64_t slice_nanos = 0;  // 0 where the samples have no times
  uint64_t slices = 1;
  uint64_t cells = 0;
  std::string bytes;
};

PackedSamples pack_samples(const profile::Profile& profile, const FlameTree& tree);

}  // namespace sonde::flamegraph
