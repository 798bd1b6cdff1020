#include "sonde/digest/flame_tree.h"

#include <algorithm>
#include <numeric>

#include "sonde/digest/groups.h"

namespace sonde::digest {
namespace {

class Labeller {
 public:
  Labeller(std::vector<Label>& labels, Matching matching) : labels_(labels), matching_(matching) {}

  uint32_t intern(Label label) {
    if (matching_ == Matching::kAcrossBuilds) label.name.resize(stable_name(label.name).size());
    const bool by_kind =
        matching_ == Matching::kCode || (matching_ == Matching::kAcrossBuilds && label.kind == CodeKind::kKernel);
    const auto [place, added] =
        ids_.try_emplace(std::tuple(label.name, matching_ == Matching::kCode ? label.module : "",
                                    by_kind ? label.kind : CodeKind::kUser),
                         labels_.size());
    if (added) labels_.emplace_back();
    labels_[place->second] = std::move(label);  // the last source's module stands for all
    return place->second;
  }

 private:
  std::vector<Label>& labels_;
  Matching matching_;
  absl::flat_hash_map<std::tuple<std::string, std::string, CodeKind>, uint32_t> ids_;
};

}  // namespace

std::string_view stable_name(std::string_view name) {
  size_t end = std::min(name.find(" [clone ."), name.find("@@", 1));
  for (const std::string_view ending :
       {".isra", ".constprop", ".part", ".cold", ".lto_priv", ".llvm", ".localalias", ".__uniq"}) {
    for (size_t at = name.find(ending, 1); at < end; at = name.find(ending, at + 1)) {
      // Go and Java names have dots of their own, so all but ".cold" must be followed by a number.
      const std::string_view rest = name.substr(at + ending.size());
      const bool numbered = rest.size() > 1 && rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9';
      if (numbered || (rest.empty() && (ending == ".cold" || ending == ".localalias"))) end = at;
    }
  }
  return name.substr(0, end);
}

FlameTree::FlameTree(const Digest& digest, Matching matching)
    : labels_{{"all", "", CodeKind::kThread}}, entry_nodes_(digest.entries.size()) {
  Labeller labeller(labels_, matching);
  std::vector<uint32_t> function_labels;
  function_labels.reserve(digest.functions.size());
  for (const Function& function : digest.functions)
    function_labels.push_back(labeller.intern({function.name, digest.modules[function.module].name, function.kind}));

  profile::StackTable merged;
  std::vector<StackId> thread_roots;
  for (const Thread& thread : digest.threads) {
    const bool named = matching != Matching::kAcrossBuilds && !thread.comm.empty();
    thread_roots.push_back(named ? merged.child(0, labeller.intern({thread.comm, "", CodeKind::kThread})) : 0);
  }

  // Taking one root's entries at a time lets a plain array remember the stacks that are already under it.
  struct Merged {
    StackId root = UINT32_MAX, node = 0;
  };
  std::vector<Merged> known(digest.stacks.size());
  std::vector<StackId> pending;
  const auto root_of = [&](uint32_t entry) { return thread_roots[digest.entries[entry].thread]; };
  for (const uint32_t entry : Groups(digest.entries.size(), merged.size(), root_of).all()) {
    const StackId root = root_of(entry);
    known[profile::kEmptyStack] = {root, root};
    StackId stack = digest.entries[entry].stack;
    for (pending.clear(); known[stack].root != root; stack = digest.stacks.parent(stack)) pending.push_back(stack);
    StackId node = known[stack].node;
    for (auto next = pending.rbegin(); next != pending.rend(); ++next) {
      node = merged.child(node, function_labels[digest.locations[digest.stacks.frame(*next)].function]);
      known[*next] = {root, node};
    }
    entry_nodes_[entry] = node;
  }
  number_depth_first(merged);
}

void FlameTree::number_depth_first(const profile::StackTable& merged) {
  std::vector<uint32_t> by_name(labels_.size()), rank(labels_.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  std::sort(by_name.begin(), by_name.end(),
            [&](uint32_t a, uint32_t b) { return std::tie(labels_[a].name, a) < std::tie(labels_[b].name, b); });
  for (uint32_t place = 0; place < by_name.size(); ++place) rank[by_name[place]] = place;

  const uint32_t count = merged.size();
  std::vector<uint32_t> sizes(count, 1), ids(count), taken(count, 1);
  for (StackId node = count - 1; node > 0; --node) sizes[merged.parent(node)] += sizes[node];
  // First each node's distance from its parent, which its earlier siblings decide.
  const auto rank_of = [&](StackId node) { return node ? rank[merged.frame(node)] : 0; };
  for (const StackId node : Groups(count, labels_.size(), rank_of).all())
    if (node) ids[node] = std::exchange(taken[merged.parent(node)], taken[merged.parent(node)] + sizes[node]);
  nodes_.resize(count);
  nodes_[0] = {0, 0, 0, count};
  for (StackId node = 1; node < count; ++node) {
    const uint32_t parent = ids[merged.parent(node)], id = ids[node] += parent;
    nodes_[id] = {parent, merged.frame(node), nodes_[parent].depth + 1, id + sizes[node]};
  }
  for (uint32_t& node : entry_nodes_) node = ids[node];
}

std::vector<Totals> FlameTree::self_totals(const Digest& digest, uint32_t event) const {
  std::vector<Totals> sums(size());
  for (uint32_t id = 0; id < digest.entries.size(); ++id) {
    if (digest.entries[id].event != event) continue;
    sums[entry_nodes_[id]].period += digest.entries[id].period;
    sums[entry_nodes_[id]].samples += digest.entries[id].samples;
  }
  return sums;
}

std::vector<Totals> FlameTree::totals(const Digest& digest, uint32_t event) const {
  std::vector<Totals> sums = self_totals(digest, event);
  for (uint32_t id = size() - 1; id > 0; --id) {
    sums[nodes_[id].parent].period += sums[id].period;
    sums[nodes_[id].parent].samples += sums[id].samples;
  }
  return sums;
}

}  // namespace sonde::digest
