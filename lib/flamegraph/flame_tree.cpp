// The tree is made in two passes, and neither looks a node up by hash. The first copies the stacks into a draft, with
// labels for frames, where siblings may be alike. The second walks the draft depth first, and sorts the children of
// each merged node, which both orders them and brings the equal ones together.
#include "sonde/flamegraph/flame_tree.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "groups.h"

namespace sonde::flamegraph {
namespace {

using profile::kEmptyStack;
using profile::StackId;

// The root's label is no frame's, so it can also stand for "none".
constexpr uint32_t kNoLabel = 0;

class Labeller {
 public:
  Labeller(const profile::Profile& profile, Matching matching, std::vector<Label>& labels)
      : profile_(profile),
        matching_(matching),
        labels_(labels),
        of_frame_(profile.frames().size(), kNoLabel),
        of_function_(profile.frames().function_count(), kNoLabel) {}

  uint32_t of_frame(replay::FrameId frame) {
    if (of_frame_[frame] == kNoLabel) of_frame_[frame] = of_function(profile_.frames()[frame].function);
    return of_frame_[frame];
  }

  uint32_t of_thread(const profile::Context& context) {
    const std::string& comm = profile_.text(context.comm);
    if (matching_ == Matching::kAcrossBuilds || comm.empty()) return kNoLabel;
    return intern({comm, "", CodeKind::kThread});
  }

 private:
  using Key = std::tuple<std::string, std::string, CodeKind>;

  uint32_t of_function(replay::FunctionId id) {
    const replay::Function& function = profile_.frames().function(id);
    // Each address without a symbol is a function of its own, so there can be very many with one label.
    uint32_t& label = function.resolved() ? of_function_[id] : of_unnamed_[{function.object, function.kind}];
    if (label == kNoLabel) label = intern(flamegraph::label_of(function));
    return label;
  }

  Key key_of(const Label& label) const {
    if (matching_ == Matching::kCode) return {label.name, label.module, label.kind};
    const bool stays_apart = matching_ == Matching::kAcrossBuilds && label.kind == CodeKind::kKernel;
    return {label.name, "", stays_apart ? CodeKind::kKernel : CodeKind::kUser};
  }

  uint32_t intern(Label label) {
    if (matching_ == Matching::kAcrossBuilds) label.name.resize(stable_name(label.name).size());
    const auto [place, added] = ids_.try_emplace(key_of(label), labels_.size());
    if (added) labels_.emplace_back();
    labels_[place->second] = std::move(label);  // the last source's module stands for all
    return place->second;
  }

  const profile::Profile& profile_;
  Matching matching_;
  std::vector<Label>& labels_;
  std::vector<uint32_t> of_frame_, of_function_;
  absl::flat_hash_map<std::pair<const symbols::Object*, replay::FrameKind>, uint32_t> of_unnamed_;
  absl::flat_hash_map<Key, uint32_t> ids_;
};

}  // namespace

// Node 0 is the root, and a parent comes before its children.
struct FlameTree::Draft {
  struct Node {
    uint32_t parent, label;
  };

  uint32_t add(uint32_t parent, uint32_t label) {
    nodes.push_back({parent, label});
    return nodes.size() - 1;
  }

  std::vector<Node> nodes{1};
};

FlameTree::FlameTree(const profile::Profile& profile, Matching matching, const Wanted& wanted)
    : labels_{{"all", "", CodeKind::kThread}}, bucket_nodes_(profile.buckets().size(), kLeftOut) {
  merge(copy_stacks(profile, matching, wanted));
}

// Leaves the draft's nodes in bucket_nodes_.
FlameTree::Draft FlameTree::copy_stacks(const profile::Profile& profile, Matching matching, const Wanted& wanted) {
  const profile::StackTable& stacks = profile.stacks();
  const std::vector<profile::Bucket>& buckets = profile.buckets();
  // Labels are numbered as they first came in the recording, which is what settles ties between them.
  Labeller labeller(profile, matching, labels_);
  for (StackId stack = 1; stack < stacks.size(); ++stack) labeller.of_frame(stacks.frame(stack));
  for (const profile::Bucket& bucket : buckets)
    if (bucket.stack == kEmptyStack) labeller.of_frame(bucket.leaf);
  std::vector<uint32_t> thread_labels;  // by context
  thread_labels.reserve(profile.contexts().size());
  for (const profile::Context& context : profile.contexts()) thread_labels.push_back(labeller.of_thread(context));

  // With one thread name at a time, a plain array remembers which stacks have been copied under it.
  struct Copy {
    uint32_t thread = UINT32_MAX;
    uint32_t node = kRoot;
  };
  std::vector<Copy> copies(stacks.size());
  Draft draft;
  draft.nodes.reserve(stacks.size() + thread_labels.size());
  std::vector<StackId> uncopied;  // leaf first
  const auto thread_of = [&](uint32_t bucket) { return thread_labels[buckets[bucket].context]; };
  for (const uint32_t id : Groups(buckets.size(), labels_.size(), thread_of).all()) {
    const profile::Bucket& bucket = buckets[id];
    if (wanted && !wanted(bucket)) continue;
    const uint32_t thread = thread_of(id);
    if (copies[kEmptyStack].thread != thread)
      copies[kEmptyStack] = {thread, thread == kNoLabel ? kRoot : draft.add(kRoot, thread)};
    StackId stack = bucket.stack;
    for (; copies[stack].thread != thread; stack = stacks.parent(stack)) uncopied.push_back(stack);
    uint32_t node = copies[stack].node;
    for (; !uncopied.empty(); uncopied.pop_back()) {
      node = draft.add(node, labeller.of_frame(stacks.frame(uncopied.back())));
      copies[uncopied.back()] = {thread, node};
    }
    if (bucket.stack == kEmptyStack) node = draft.add(node, labeller.of_frame(bucket.leaf));
    bucket_nodes_[id] = node;
  }
  return draft;
}

void FlameTree::merge(const Draft& draft) {
  std::vector<uint32_t> by_name(labels_.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  std::sort(by_name.begin(), by_name.end(),
            [&](uint32_t a, uint32_t b) { return std::tie(labels_[a].name, a) < std::tie(labels_[b].name, b); });
  std::vector<uint32_t> ranks(labels_.size());
  for (uint32_t rank = 0; rank < by_name.size(); ++rank) ranks[by_name[rank]] = rank;

  // The root is its own parent, so it is left out: index I is the draft's node I + 1.
  const Groups children(draft.nodes.size() - 1, draft.nodes.size(),
                        [&](uint32_t index) { return draft.nodes[index + 1].parent; });
  struct Waiting {
    uint32_t parent;  // in the finished tree
    uint32_t rank;
    uint32_t draft_node;
  };
  std::vector<Waiting> waiting = {{kRoot, ranks[kNoLabel], kRoot}};  // the next one is last
  std::vector<Waiting> below;
  std::vector<uint32_t> merged_into(draft.nodes.size());
  nodes_.reserve(draft.nodes.size());
  while (!waiting.empty()) {
    const Waiting first = waiting.back();
    const uint32_t id = nodes_.size();
    const uint32_t depth = id == kRoot ? 0 : nodes_[first.parent].depth + 1;
    nodes_.push_back({first.parent, by_name[first.rank], depth, id + 1});
    below.clear();
    while (!waiting.empty() && waiting.back().parent == first.parent && waiting.back().rank == first.rank) {
      const uint32_t alike = waiting.back().draft_node;
      waiting.pop_back();
      merged_into[alike] = id;
      for (const uint32_t index : children[alike])
        below.push_back({id, ranks[draft.nodes[index + 1].label], index + 1});
    }
    if (below.size() > 1)
      std::sort(below.begin(), below.end(), [](const Waiting& a, const Waiting& b) { return a.rank > b.rank; });
    for (const Waiting& child : below) waiting.push_back(child);
  }
  for (uint32_t id = size() - 1; id > kRoot; --id) {
    Node& parent = nodes_[nodes_[id].parent];
    parent.end = std::max(parent.end, nodes_[id].end);
  }
  for (uint32_t& node : bucket_nodes_)
    if (node != kLeftOut) node = merged_into[node];
}

std::vector<profile::Totals> FlameTree::self_totals(const profile::Profile& profile, uint32_t event) const {
  std::vector<profile::Totals> sums(size());
  for (uint32_t id = 0; id < bucket_nodes_.size(); ++id) {
    const profile::Bucket& bucket = profile.buckets()[id];
    if (bucket_nodes_[id] != kLeftOut && profile.context_of(bucket).event == event)
      sums[bucket_nodes_[id]] += {bucket.period, bucket.samples};
  }
  return sums;
}

std::vector<profile::Totals> FlameTree::totals(const profile::Profile& profile, uint32_t event) const {
  std::vector<profile::Totals> sums = self_totals(profile, event);
  for (uint32_t id = size() - 1; id > kRoot; --id) sums[nodes_[id].parent] += sums[id];
  return sums;
}

}  // namespace sonde::flamegraph
