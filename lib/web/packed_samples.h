// The tree and the samples of a flame graph page, packed as varints. flame/model.js is the reader.
//
//   for each node but the root:  label * 4 + levels climbed since the last node, up to 3; after a 3, the levels left
//   for each entry, by node:     nodes since the last entry, series, number of cells, its cells
//   cell (a slice of time):      slices since the last cell * 4 + flags
//                                flag 2: the number of samples follows; otherwise it is 1
//                                flag 1: period - samples * the series' usual period follows, zigzagged; otherwise 0
#pragma once

#include <string>
#include <vector>

#include "sonde/digest/flame_tree.h"

namespace sonde::web {

struct PackedSamples {
  struct Series {
    uint32_t event, thread;
    uint64_t usual_period;
  };

  std::vector<Series> series;
  uint64_t slice_nanos = 0, slices = 1, cells = 0;
  std::string bytes;
};

PackedSamples pack_samples(const digest::Digest& digest, const digest::FlameTree& tree);

}  // namespace sonde::web
