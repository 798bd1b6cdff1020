// Builds the shown part of a row's call tree. Its chains move through the stack tree in spans, which split where the
// tree forks, so the work goes by the nodes that are shown and not by the samples.
#include <algorithm>

#include "sonde/profile/histogram.h"

namespace sonde::profile {

class Histogram::TreeGrower {
 public:
  // Chains that have come the same way, and stand at `node`.
  struct Cursor {
    uint32_t begin, end, node;
  };

  TreeGrower(const Histogram& histogram, CallOrder order, uint64_t least_period)
      : nodes_(histogram.nodes_), chains_(histogram.chains_), order_(order), least_period_(least_period) {}

  // Appends the cursors for the next frame of these chains, and counts the chains that have none.
  void advance(Cursor cursor, std::vector<Cursor>& next, Totals& ending) const {
    if (order_ == CallOrder::kCalleeFirst) {
      cursor.node = nodes_[cursor.node].parent;
      if (cursor.node == kRoot)
        weigh(cursor, ending);
      else
        next.push_back(cursor);
      return;
    }
    weigh(take_before(cursor, cursor.node + 1), ending);
    for (uint32_t child = cursor.node + 1; cursor.begin < cursor.end; child = nodes_[child].end) {
      child = child_above(chains_[cursor.begin].node, child);
      next.push_back(take_before(cursor, nodes_[child].end));
      next.back().node = child;
    }
  }

  // Gives `parent` a child for each function that enough of these cursors stand at.
  void grow(CallNode& parent, const std::vector<Cursor>& cursors, size_t depth) const {
    struct Group {
      CallNode node;
      std::vector<Cursor> next;
    };
    absl::flat_hash_map<replay::FrameId, Group> groups;
    Group* last = nullptr;  // neighbours mostly stand at one function
    const auto group_of = [&](const Cursor& cursor) -> Group& {
      const replay::FrameId function = nodes_[cursor.node].function;
      if (last && last->node.frame == function) return *last;
      last = &groups[function];
      last->node.frame = function;
      return *last;
    };
    for (size_t index = 0; index < cursors.size(); ++index) {
      prefetch(cursors, index);
      weigh(cursors[index], group_of(cursors[index]).node.total);
    }
    const auto is_shown = [&](const Group& group) {
      return group.node.total.period >= least_period_ && depth < kDeepestTree;
    };
    for (size_t index = 0; index < cursors.size(); ++index) {
      prefetch(cursors, index);
      Group& group = group_of(cursors[index]);
      if (is_shown(group)) advance(cursors[index], group.next, group.node.ending);
    }
    for (auto& [function, group] : groups) {
      if (!is_shown(group)) continue;
      const std::vector<Cursor> next = std::move(group.next);  // freed as soon as they are done with
      grow(group.node, next, depth + 1);
      parent.children.push_back(std::move(group.node));
    }
    parent.has_hidden_children = parent.children.size() < groups.size();
    std::sort(parent.children.begin(), parent.children.end(), [](const CallNode& a, const CallNode& b) {
      return std::tie(b.total.period, a.frame) < std::tie(a.total.period, b.frame);
    });
  }

  void weigh(const Cursor& cursor, Totals& totals) const {
    totals.period += chains_[cursor.end].before.period - chains_[cursor.begin].before.period;
    totals.samples += chains_[cursor.end].before.samples - chains_[cursor.begin].before.samples;
  }

 private:
  static constexpr size_t kDeepestTree = 4096;  // keeps the recursion within a thread's stack

  // A row's cursors lie all over the tree.
  [[gnu::always_inline]] void prefetch(const std::vector<Cursor>& cursors, size_t index) const {
    constexpr size_t kAhead = 12;
    if (index + kAhead >= cursors.size()) return;
    const Cursor& cursor = cursors[index + kAhead];
    __builtin_prefetch(nodes_.data() + cursor.node);
    __builtin_prefetch(nodes_.data() + cursor.node + 1);
    __builtin_prefetch(chains_.data() + cursor.begin);
    __builtin_prefetch(chains_.data() + cursor.end);
  }

  // Of `sibling` and the siblings after it, the one that is `leaf` or above it. That is nearly always one of the next
  // few. But where frame pointers lead astray, a node has thousands of children, and climbing is quicker.
  uint32_t child_above(uint32_t leaf, uint32_t sibling) const {
    constexpr int kSiblingsTried = 8;
    const uint32_t parent = nodes_[sibling].parent;
    for (int tried = 0; tried < kSiblingsTried; ++tried) {
      if (leaf < nodes_[sibling].end) return sibling;
      sibling = nodes_[sibling].end;
    }
    while (nodes_[leaf].parent != parent) leaf = nodes_[leaf].parent;
    return leaf;
  }

  // Splits off the chains whose leaves come before `node`.
  Cursor take_before(Cursor& cursor, uint32_t node) const {
    const auto is_before = [&](const Chain& chain) { return chain.node < node; };
    Cursor taken = cursor;
    // Mostly that is none of them, or all.
    if (cursor.begin == cursor.end || !is_before(chains_[cursor.begin]))
      taken.end = cursor.begin;
    else if (!is_before(chains_[cursor.end - 1]))
      taken.end = std::partition_point(&chains_[cursor.begin], &chains_[cursor.end], is_before) - chains_.data();
    cursor.begin = taken.end;
    return taken;
  }

  const std::vector<Node>& nodes_;
  const std::vector<Chain>& chains_;
  CallOrder order_;
  uint64_t least_period_;
};

CallNode Histogram::call_tree(size_t row, CallOrder order, uint64_t least_period) const {
  const TreeGrower grower(*this, order, least_period);
  CallNode root;
  if (spans_.empty()) return root;
  std::vector<TreeGrower::Cursor> cursors;
  cursors.reserve(spans_[row].size());
  for (const Span& span : spans_[row]) {
    const TreeGrower::Cursor cursor{span.begin, span.end,
                                    order == CallOrder::kCallerFirst ? span.outermost : span.innermost};
    grower.weigh(cursor, root.total);
    if (cursor.node == kRoot)
      grower.advance(cursor, cursors, root.ending);
    else
      cursors.push_back(cursor);
  }
  grower.grow(root, cursors, 0);
  return root;
}

}  // namespace sonde::profile
