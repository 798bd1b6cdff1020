// Builds the shown part of a row's call tree by splitting its chains, level by level, and dropping light groups.
#include <algorithm>

#include "sonde/profile/histogram.h"

namespace sonde::profile {
namespace {

struct ChainCursor {
  const replay::FrameId* next;
  uint32_t left;
  uint32_t bucket;
};

class TreeGrower {
 public:
  TreeGrower(const Profile& profile, CallOrder order, uint64_t least_period)
      : buckets_(profile.buckets()), step_(order == CallOrder::kCallerFirst ? -1 : 1), least_period_(least_period) {}

  // Fills in what lies below `node`, whose total is known and whose chains are `cursors`.
  void grow(CallNode& node, std::vector<ChainCursor> cursors) {
    const auto goes_with_first = [&](const ChainCursor& c) { return c.left > 0 && *c.next == *cursors[0].next; };
    if (!cursors.empty() && std::all_of(cursors.begin(), cursors.end(), goes_with_first)) {
      if (node.total.period < least_period_) return void(node.has_hidden_children = true);
      node.children.push_back({*cursors[0].next, node.total});
      for (ChainCursor& cursor : cursors) advance(cursor);
      return grow(node.children[0], std::move(cursors));
    }
    std::vector<std::vector<ChainCursor>> groups = split(node, std::exchange(cursors, {}));
    for (size_t index = 0; index < groups.size(); ++index) grow(node.children[index], std::move(groups[index]));
  }

  void weigh(const ChainCursor& cursor, Totals& totals) const {
    totals.period += buckets_[cursor.bucket].period;
    totals.samples += buckets_[cursor.bucket].samples;
  }

 private:
  void advance(ChainCursor& cursor) const {
    if (--cursor.left > 0) cursor.next += step_;
  }

  std::vector<std::vector<ChainCursor>> split(CallNode& node, const std::vector<ChainCursor>& cursors) {
    struct Group {
      Totals total;
      size_t cursors = 0, child = SIZE_MAX;
    };
    absl::flat_hash_map<replay::FrameId, Group> by_frame;
    for (const ChainCursor& cursor : cursors) {
      Group* group = cursor.left > 0 ? &by_frame[*cursor.next] : nullptr;
      weigh(cursor, group ? group->total : node.ending);
      if (group) ++group->cursors;
    }
    for (const auto& [frame, group] : by_frame)
      if (group.total.period >= least_period_) node.children.push_back({frame, group.total});
    node.has_hidden_children = node.children.size() < by_frame.size();
    std::sort(node.children.begin(), node.children.end(), [](const CallNode& a, const CallNode& b) {
      return std::tie(b.total.period, a.frame) < std::tie(a.total.period, b.frame);
    });

    std::vector<std::vector<ChainCursor>> groups(node.children.size());
    if (groups.empty()) return groups;
    for (size_t index = 0; index < groups.size(); ++index) {
      Group& group = by_frame[node.children[index].frame];
      group.child = index;
      groups[index].reserve(group.cursors);
    }
    for (const ChainCursor& cursor : cursors)
      if (const size_t child = cursor.left > 0 ? by_frame[*cursor.next].child : SIZE_MAX; child != SIZE_MAX)
        advance(groups[child].emplace_back(cursor));
    return groups;
  }

  const std::vector<Bucket>& buckets_;
  ptrdiff_t step_;
  uint64_t least_period_;
};

}  // namespace

CallNode Histogram::call_tree(size_t row, CallOrder order, uint64_t least_period) const {
  TreeGrower grower(profile_, order, least_period);
  CallNode root;
  std::vector<ChainCursor> cursors;
  cursors.reserve(members_[row].size());
  for (const Member& member : members_[row]) {
    const replay::FrameId* chain = chains_.data() + chain_starts_[member.bucket];
    const auto length = static_cast<uint32_t>(chain_starts_[member.bucket + 1] - chain_starts_[member.bucket]);
    if (length == 0) continue;
    const uint32_t outermost = std::min<uint32_t>(member.outermost, length - 1);
    cursors.push_back(order == CallOrder::kCallerFirst
                          ? ChainCursor{chain + outermost, outermost + 1, member.bucket}
                          : ChainCursor{chain + member.innermost, length - member.innermost, member.bucket});
    grower.weigh(cursors.back(), root.total);
  }
  grower.grow(root, std::move(cursors));
  return root;
}

}  // namespace sonde::profile
