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

std::string_view without_scopes(std::string_view name, size_t room) {
  size_t start = 0;
  int nesting = 0;
  for (size_t at = 0; at < name.size() && name.size() - start > room; ++at) {
    nesting += (name[at] == '<' || name[at] == '(') - (name[at] == '>' || name[at] == ')');
    if (nesting == 0 && name.substr(at, 2) == "::") start = at + 2;
  }
  return name.substr(start);
}

FlameTree::FlameTree(const Digest& digest, Matching matching)
    : labels_{{"all", "", CodeKind::kThread}}, entry_nodes_(digest.entries.size()) {
  Labeller labeller(labels_, matching);
  std::vector<uint32_t> function_labels;
  function_labels.reserve(digest.functions.size());
  for (const Function& function : digest.functions)
    function_labels.push_back(labeller.intern({function.name, digest.modules[function.module].name, function.kind}));

  std::vector<uint32_t> thread_labels;  // 0 for none
  thread_labels.reserve(digest.threads.size());
  for (const Thread& thread : digest.threads) {
    const bool named = matching != Matching::kAcrossBuilds && !thread.comm.empty();
    thread_labels.push_back(named ? labeller.intern({thread.comm, "", CodeKind::kThread}) : 0);
  }

  // Copies the stacks under their threads' names. With one name at a time, a plain array remembers what is there.
  struct Copy {
    uint32_t root = UINT32_MAX;
    StackId node = 0;
  };
  std::vector<Copy> copies(digest.stacks.size());
  StackTree labelled;
  std::vector<StackId> pending;
  const auto root_of = [&](uint32_t entry) { return thread_labels[digest.entries[entry].thread]; };
  for (const uint32_t entry : Groups(digest.entries.size(), labels_.size(), root_of).all()) {
    const uint32_t root = root_of(entry);
    if (copies[profile::kEmptyStack].root != root)
      copies[profile::kEmptyStack] = {root, root ? labelled.add(0, root) : 0};
    StackId stack = digest.entries[entry].stack;
    for (pending.clear(); copies[stack].root != root; stack = digest.stacks.parent(stack)) pending.push_back(stack);
    StackId node = copies[stack].node;
    for (auto next = pending.rbegin(); next != pending.rend(); ++next) {
      node = labelled.add(node, function_labels[digest.locations[digest.stacks.frame(*next)].function]);
      copies[*next] = {root, node};
    }
    entry_nodes_[entry] = node;
  }
  merge(labelled);
}

// Walks depth first. Sorting the children of each merged node both orders them and brings the equal ones together.
void FlameTree::merge(const StackTree& labelled) {
  std::vector<uint32_t> by_name(labels_.size()), ranks(labels_.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  std::sort(by_name.begin(), by_name.end(),
            [&](uint32_t a, uint32_t b) { return std::tie(labels_[a].name, a) < std::tie(labels_[b].name, b); });
  for (uint32_t rank = 0; rank < by_name.size(); ++rank) ranks[by_name[rank]] = rank;

  // The root is its own parent, so it is left out: index I is node I + 1.
  const Groups children(labelled.size() - 1, labelled.size(),
                        [&](uint32_t index) { return labelled.parent(index + 1); });
  struct Waiting {
    uint32_t parent, rank;
    StackId node;
  };
  std::vector<Waiting> waiting = {{0, ranks[0], 0}}, below;
  std::vector<uint32_t> ids(labelled.size());
  nodes_.reserve(labelled.size());
  while (!waiting.empty()) {
    const Waiting first = waiting.back();
    const uint32_t id = nodes_.size();
    nodes_.push_back({first.parent, by_name[first.rank], id ? nodes_[first.parent].depth + 1 : 0, id + 1});
    below.clear();
    for (; !waiting.empty() && waiting.back().parent == first.parent && waiting.back().rank == first.rank;
         waiting.pop_back()) {
      ids[waiting.back().node] = id;
      for (const uint32_t index : children[waiting.back().node])
        below.push_back({id, ranks[labelled.frame(index + 1)], index + 1});
    }
    if (below.size() > 1)
      std::sort(below.begin(), below.end(), [](const Waiting& a, const Waiting& b) { return a.rank > b.rank; });
    for (const Waiting& child : below) waiting.push_back(child);
  }
  for (uint32_t id = size() - 1; id > 0; --id)
    nodes_[nodes_[id].parent].end = std::max(nodes_[nodes_[id].parent].end, nodes_[id].end);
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
