// The samples of one stretch of time, on their way to a pprof profile.
//
// Unlike a profile::Profile, it names each frame when it first comes and holds no object. So a program may go, and its
// symbols with it, long before the stretch ends.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "sonde/export/pprof.h"
#include "sonde/replay/place.h"

namespace sonde::agent {

// Those of the agent's profiles, in the form in which both stores know them for CPU time.
exporters::pprof::Facts cpu_time_facts(uint64_t period_nanos);

class Tally {
 public:
  using Labels = std::span<const exporters::pprof::Label>;

  // `stack` is leaf first.
  void add(Labels labels, std::span<const replay::Place> stack, uint64_t nanos);
  // The keys of places hold only within one replay.
  void forget_places() { place_locations_.clear(); }
  // Not compressed.
  std::string encode(const exporters::pprof::Facts& facts) &&;

 private:
  struct Module {
    std::string file, build_id;
    Error problem;  // once some of its code has had no name
  };
  struct Count {
    uint32_t labels;
    uint32_t begin, depth;  // in `stacks_`
    int64_t samples = 0, nanos = 0;
  };

  uint32_t labels_id(Labels labels);
  uint32_t module_id(const replay::Place& place);
  uint32_t function_id(const replay::Place& place, const symbols::Symbol* symbol, uint32_t module, uint64_t offset);
  uint32_t location_id(const replay::Place& place);

  exporters::pprof::Encoder encoder_;
  std::vector<Module> modules_;
  std::vector<std::string> labels_;  // encoded
  std::vector<uint32_t> stacks_;
  std::vector<Count> counts_;
  absl::flat_hash_map<uint64_t, uint32_t> place_locations_;
  // Each by a hash of the contents.
  HashIndex label_ids_, module_ids_, function_ids_, location_ids_, count_ids_;
};

}  // namespace sonde::agent
