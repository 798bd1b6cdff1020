#include "sonde/profile/stack_table.h"

#include <algorithm>

namespace sonde::profile {

StackId StackTable::insert(Node node, uint64_t hash) {
  const auto id = static_cast<StackId>(nodes_.size());
  nodes_.push_back(node);
  hashes_.push_back(hash);
  index_.insert(hash, id);
  return id;
}

StackId StackTable::child(StackId callers, replay::FrameId frame) {
  const uint64_t hash = extend_hash(hashes_[callers], frame);
  const StackId known = index_.find(hash);
  return known == HashIndex::kAbsent ? insert({callers, frame}, hash) : known;
}

StackId StackTable::intern(std::span<const replay::FrameId> root_first) {
  prefix_hashes_.resize(root_first.size());
  uint64_t hash = 0;
  for (size_t depth = 0; depth < root_first.size(); ++depth)
    prefix_hashes_[depth] = hash = extend_hash(hash, root_first[depth]);
  size_t known = root_first.size();
  StackId stack = HashIndex::kAbsent;
  while (known > 0 && (stack = index_.find(prefix_hashes_[known - 1])) == HashIndex::kAbsent) --known;
  if (known == 0) stack = kEmptyStack;
  for (; known < root_first.size(); ++known) stack = insert({stack, root_first[known]}, prefix_hashes_[known]);
  return stack;
}

std::vector<replay::FrameId> StackTable::root_first(StackId stack) const {
  std::vector<replay::FrameId> frames;
  for (; stack != kEmptyStack; stack = parent(stack)) frames.push_back(frame(stack));
  std::reverse(frames.begin(), frames.end());
  return frames;
}

}  // namespace sonde::profile
