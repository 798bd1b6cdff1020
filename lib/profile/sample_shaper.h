// Applies a Shaping to samples. One per thread.
#pragma once

#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include <span>
#include <string>

#include "sonde/profile/sort_keys.h"
#include "sonde/replay/batch_reader.h"

namespace sonde::profile {

struct ShapedSample {
  replay::Place leaf;
  std::span<const replay::Place> stack;
  uint64_t period;
  std::string_view details;
};

class SampleShaper {
 public:
  SampleShaper(Shaping shaping, bool keeps_stacks) : shaping_(std::move(shaping)), keeps_stacks_(keeps_stacks) {}

  // A sample may become none, one or many.
  void shape(const replay::Sample& sample, replay::BatchReader& reader,
             absl::FunctionRef<void(const ShapedSample&)> take);

 private:
  struct Known {
    std::string name, cell;
    bool has_name = false, is_parent = false, hides_callees = false;
  };
  struct Branch {
    perf_branch_entry entry;
    replay::Place from, to;
  };

  const Known& known(const replay::Place& place, const replay::BatchReader& reader);
  std::string parent_in_stack(const replay::BatchReader& reader);
  std::string branch_cell(SortKey key, const Branch& branch, const replay::BatchReader& reader);
  void make_details(const replay::Sample& sample, const Branch* branch, const replay::BatchReader& reader);

  const Shaping shaping_;
  const bool keeps_stacks_;
  absl::node_hash_map<uint64_t, Known> known_;  // by place
  std::vector<replay::Place> stack_;
  std::string details_;
};

}  // namespace sonde::profile
