// The tree that a flame graph draws: stacks merged by name under their thread's name.
// Nodes are numbered depth first with siblings in the order of their names, so a subtree is a run of ids.
#pragma once

#include <string>
#include <vector>

#include "sonde/digest/digest.h"

namespace sonde::digest {

struct Label {
  std::string name, module;
  CodeKind kind = CodeKind::kUser;
  bool operator==(const Label&) const = default;
};

enum class Matching {
  kCode,  // by name, module and kind
  kName,
  // By stable_name(), and with no thread names: between builds, programs and libraries get renamed too.
  kAcrossBuilds,
};

// Without the endings that compilers give to copies and parts of a function, such as ".isra.0" and ".cold",
// and without a symbol version.
std::string_view stable_name(std::string_view name);
// Drops a name's leading scopes until it fits, since the last part says most.
std::string_view without_scopes(std::string_view name, size_t room);

class FlameTree {
 public:
  struct Node {
    uint32_t parent, label, depth;
    uint32_t end;  // one past its last descendant
  };

  FlameTree(const Digest& digest, Matching matching);

  // Node 0 is the root, "all".
  uint32_t size() const { return nodes_.size(); }
  const Node& operator[](uint32_t id) const { return nodes_[id]; }
  const std::vector<Label>& labels() const { return labels_; }
  const Label& label_of(uint32_t id) const { return labels_[nodes_[id].label]; }
  uint32_t node_of_entry(uint32_t entry) const { return entry_nodes_[entry]; }

  // By node: the samples that end there, and those that pass through too.
  std::vector<Totals> self_totals(const Digest& digest, uint32_t event) const;
  std::vector<Totals> totals(const Digest& digest, uint32_t event) const;

 private:
  void merge(const StackTree& labelled);

  std::vector<Node> nodes_;
  std::vector<Label> labels_;
  std::vector<uint32_t> entry_nodes_;
};

}  // namespace sonde::digest
