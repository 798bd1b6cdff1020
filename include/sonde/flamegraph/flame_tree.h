// The tree that a flame graph draws: a profile's stacks merged by name, under their thread's name.
// Nodes are numbered depth first with siblings in the order of their names, so a subtree is a run of ids.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "sonde/flamegraph/label.h"
#include "sonde/profile/profile.h"

namespace sonde::flamegraph {

// Which frames are the same.
enum class Matching {
  kCode,  // by name, module and kind
  kName,
  // By stable_name(), and with no thread names: between builds, programs and libraries get renamed too.
  kAcrossBuilds,
};

class FlameTree {
 public:
  static constexpr uint32_t kRoot = 0;  // "all"
  static constexpr uint32_t kLeftOut = UINT32_MAX;

  struct Node {
    uint32_t parent, label, depth;
    uint32_t end;  // one past its last descendant
  };
  using Wanted = std::function<bool(const profile::Bucket&)>;

  // Of the buckets that are wanted, which by default is all. A bucket that has no stack stands as its leaf alone.
  // The tree has its own names, and needs the profile again only to be weighed.
  FlameTree(const profile::Profile& profile, Matching matching, const Wanted& wanted = {});

  uint32_t size() const { return nodes_.size(); }
  const Node& operator[](uint32_t id) const { return nodes_[id]; }
  const std::vector<Label>& labels() const { return labels_; }
  const Label& label_of(uint32_t id) const { return labels_[nodes_[id].label]; }
  // kLeftOut where it was not wanted.
  uint32_t node_of_bucket(uint32_t bucket) const { return bucket_nodes_[bucket]; }

  // By node: the samples that end there, and those that pass through too.
  std::vector<profile::Totals> self_totals(const profile::Profile& profile, uint32_t event) const;
  std::vector<profile::Totals> totals(const profile::Profile& profile, uint32_t event) const;

 private:
  struct Draft;

  Draft copy_stacks(const profile::Profile& profile, Matching matching, const Wanted& wanted);
  void merge(const Draft& draft);

  std::vector<Node> nodes_;
  std::vector<Label> labels_;
  std::vector<uint32_t> bucket_nodes_;
};

}  // namespace sonde::flamegraph
