// Stacks as a prefix tree: each is stored once, and is known by the id of its leaf's node.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sonde/base/hash_index.h"
#include "sonde/replay/frames.h"

namespace sonde::profile {

using StackId = uint32_t;
constexpr StackId kEmptyStack = 0;

class StackTable {
 public:
  struct Node {
    StackId parent;
    replay::FrameId frame;
  };

  StackTable() = default;
  // The first node is the empty stack. No two may be alike.
  explicit StackTable(std::vector<Node> nodes) : nodes_(std::move(nodes)) {}

  // The stack `callers` with `frame` called from it. A parent's id is always lower than its children's.
  StackId child(StackId callers, replay::FrameId frame);
  StackId intern(std::span<const replay::FrameId> root_first);

  size_t size() const { return nodes_.size(); }
  StackId parent(StackId stack) const { return nodes_[stack].parent; }
  replay::FrameId frame(StackId stack) const { return nodes_[stack].frame; }
  std::vector<replay::FrameId> root_first(StackId stack) const;
  // Frees what child() needs, until it is next called.
  void drop_index();

 private:
  std::vector<Node> nodes_{1};
  HashIndex index_;  // of the first nodes after the empty stack; most tables are only read, and never need it
};

}  // namespace sonde::profile
