// Stacks as a prefix tree: each is stored once, and is known by the id of its leaf's node.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sonde/replay/frames.h"

namespace sonde::profile {

using StackId = uint32_t;
constexpr StackId kEmptyStack = 0;

class StackTable {
 public:
  StackTable();

  // The stack `callers` with `frame` called from it. A parent's id is always lower than its children's.
  StackId child(StackId callers, replay::FrameId frame) {
    const Node wanted{callers, frame};
    for (size_t slot = slot_of(wanted);; slot = (slot + 1) & (slots_.size() - 1)) {
      if (slots_[slot].id == kEmptyStack) return insert(slot, wanted);
      if (slots_[slot].node == wanted) return slots_[slot].id;
    }
  }

  size_t size() const { return nodes_.size(); }
  StackId parent(StackId stack) const { return nodes_[stack].parent; }
  replay::FrameId frame(StackId stack) const { return nodes_[stack].frame; }
  std::vector<replay::FrameId> root_first(StackId stack) const;

 private:
  struct Node {
    StackId parent;
    replay::FrameId frame;
    bool operator==(const Node&) const = default;
  };
  struct Slot {
    Node node;
    StackId id;
  };

  size_t slot_of(Node node) const {
    return ((uint64_t{node.parent} << 32 | node.frame) * 0x9e3779b97f4a7c15) >> shift_;
  }
  StackId insert(size_t slot, Node node);

  std::vector<Node> nodes_;
  std::vector<Slot> slots_;  // open addressing; this lookup is the hottest in a report
  unsigned shift_;
};

}  // namespace sonde::profile
