// The ranges, which never overlap, are a treap: a search tree by address that is a heap by a random priority, and so is
// balanced whatever the order of mapping. No node changes once made. A change copies the nodes on its way down and
// shares all others, which is what makes forks and snapshots free.
#include "sonde/replay/address_space.h"

#include <absl/hash/hash.h>

namespace sonde::replay {

struct AddressSpace::Node {
  MappedRange range;
  Tree below, above;
  size_t priority;
};

AddressSpace::Tree AddressSpace::single(const MappedRange& range) {
  // Abseil's hash differs from run to run, so no file can be built to unbalance the tree.
  const size_t priority = absl::HashOf(absl::HashOf(range.start), range.end);
  return std::make_shared<Node>(Node{range, nullptr, nullptr, priority});
}

AddressSpace::Tree AddressSpace::with_children(const Tree& node, Tree below, Tree above) {
  if (below == node->below && above == node->above) return node;
  return std::make_shared<Node>(Node{node->range, std::move(below), std::move(above), node->priority});
}

// The ranges that start before `address`, and the rest.
AddressSpace::Halves AddressSpace::split(const Tree& tree, uint64_t address) {
  if (!tree) return {};
  if (tree->range.start < address) {
    Halves halves = split(tree->above, address);
    return {with_children(tree, tree->below, std::move(halves.below)), std::move(halves.above)};
  }
  Halves halves = split(tree->below, address);
  return {std::move(halves.below), with_children(tree, std::move(halves.above), tree->above)};
}

AddressSpace::Tree AddressSpace::join(const Tree& below, const Tree& above) {
  if (!below) return above;
  if (!above) return below;
  if (below->priority > above->priority) return with_children(below, below->below, join(below->above, above));
  return with_children(above, join(below, above->below), above->above);
}

void AddressSpace::map(const MappedRange& range, uint32_t generation) {
  if (range.start >= range.end) return;
  const MappedRange* first = find(range.start);
  const MappedRange* last = find(range.end - 1);
  Tree middle = single(range);
  if (first && first->start < range.start)
    middle = join(single({first->start, range.start, first->offset, first->object}), middle);
  if (last && last->end > range.end)
    middle = join(middle, single({range.end, last->end, last->offset + (range.end - last->start), last->object}));

  const Halves at_start = split(root_, first ? first->start : range.start);
  const Halves at_end = split(at_start.above, range.end);
  root_ = join(join(at_start.below, middle), at_end.above);
  generation_ = generation;
}

const MappedRange* AddressSpace::find(uint64_t address) const {
  const Node* node = root_.get();
  while (node && (address < node->range.start || address >= node->range.end))
    node = address < node->range.start ? node->below.get() : node->above.get();
  return node ? &node->range : nullptr;
}

const MappedRange* AddressSpace::find_from(uint64_t address) const {
  const MappedRange* found = nullptr;
  for (const Node* node = root_.get(); node;) {
    const bool ends_after = node->range.end > address;
    if (ends_after) found = &node->range;
    node = ends_after ? node->below.get() : node->above.get();
  }
  return found;
}

uint64_t AddressSpace::end() const {
  const Node* node = root_.get();
  while (node && node->above) node = node->above.get();
  return node ? node->range.end : 0;
}

}  // namespace sonde::replay
