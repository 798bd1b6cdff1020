// Stacks as a prefix tree: each is stored once, and is known by the id of its leaf's node.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sonde/profile/hash_index.h"
#include "sonde/replay/frames.h"

namespace sonde::profile {

using StackId = uint32_t;
constexpr StackId kEmptyStack = 0;

class StackTable {
 public:
  // The stack `callers` with `frame` called from it. A parent's id is always lower than its children's.
  StackId child(StackId callers, replay::FrameId frame);
  // Nodes are found by the hash of their whole path, so this looks only at the frames that are new.
  StackId intern(std::span<const replay::FrameId> root_first);

  size_t size() const { return nodes_.size(); }
  StackId parent(StackId stack) const { return nodes_[stack].parent; }
  replay::FrameId frame(StackId stack) const { return nodes_[stack].frame; }
  // extend_hash() of its frames from the root on, starting from 0.
  uint64_t hash(StackId stack) const { return hashes_[stack]; }
  std::vector<replay::FrameId> root_first(StackId stack) const;

 private:
  struct Node {
    StackId parent;
    replay::FrameId frame;
  };

  StackId insert(Node node, uint64_t hash);

  std::vector<Node> nodes_{1};
  std::vector<uint64_t> hashes_ = {0};
  HashIndex index_;
  std::vector<uint64_t> prefix_hashes_;
};

}  // namespace sonde::profile
