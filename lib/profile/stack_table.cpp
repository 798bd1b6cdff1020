#include "sonde/profile/stack_table.h"

#include <algorithm>

namespace sonde::profile {

StackTable::StackTable() : nodes_(1), slots_(1024), shift_(64 - 10) {}

StackId StackTable::insert(size_t slot, Node node) {
  const auto id = static_cast<StackId>(nodes_.size());
  nodes_.push_back(node);
  slots_[slot] = {node, id};
  if (nodes_.size() * 2 <= slots_.size()) return id;

  const size_t capacity = slots_.size() * 2;
  slots_ = {};
  slots_.resize(capacity);
  --shift_;
  for (StackId other = 1; other < nodes_.size(); ++other) {
    for (slot = slot_of(nodes_[other]); slots_[slot].id != kEmptyStack;) slot = (slot + 1) & (capacity - 1);
    slots_[slot] = {nodes_[other], other};
  }
  return id;
}

std::vector<replay::FrameId> StackTable::root_first(StackId stack) const {
  std::vector<replay::FrameId> frames;
  for (; stack != kEmptyStack; stack = parent(stack)) frames.push_back(frame(stack));
  std::reverse(frames.begin(), frames.end());
  return frames;
}

}  // namespace sonde::profile
