#include "sonde/profile/stack_table.h"

#include <algorithm>

namespace sonde::profile {
namespace {

// Different for any two nodes.
uint64_t hash_of(StackTable::Node node) { return extend_hash(0, uint64_t{node.parent} << 32 | node.frame); }

}  // namespace

StackId StackTable::child(StackId callers, replay::FrameId frame) {
  for (StackId stack = index_.size() + 1; stack < nodes_.size(); ++stack)
    index_.find_or_add(hash_of(nodes_[stack]), stack);
  const Node node{callers, frame};
  const StackId stack = index_.find_or_add(hash_of(node), nodes_.size());
  if (stack == nodes_.size()) nodes_.push_back(node);
  return stack;
}

StackId StackTable::intern(std::span<const replay::FrameId> root_first) {
  StackId stack = kEmptyStack;
  for (const replay::FrameId frame : root_first) stack = child(stack, frame);
  return stack;
}

std::vector<replay::FrameId> StackTable::root_first(StackId stack) const {
  std::vector<replay::FrameId> frames;
  for (; stack != kEmptyStack; stack = parent(stack)) frames.push_back(frame(stack));
  std::reverse(frames.begin(), frames.end());
  return frames;
}

void StackTable::drop_index() { index_ = {}; }

}  // namespace sonde::profile
