#include "sonde/export/folded.h"

#include <algorithm>

#include "folded_marks.h"
#include "sonde/base/escape.h"
#include "sonde/flamegraph/flame_tree.h"

namespace sonde::exporters {

void write_folded(const profile::Profile& profile, uint32_t event, Weight weight, Output& out, bool marks_kinds) {
  const flamegraph::FlameTree tree(profile, flamegraph::Matching::kName);
  const std::vector<profile::Totals> self = tree.self_totals(profile, event);
  std::vector<std::string> names;
  names.reserve(tree.labels().size());
  for (const flamegraph::Label& label : tree.labels()) {
    std::string& name = names.emplace_back(printable(label.name));
    std::replace(name.begin(), name.end(), ';', ':');
    for (const FoldedMark& mark : kFoldedMarks)
      if (marks_kinds && flamegraph::code_kind_of(mark.kind) == label.kind) name += mark.text;
  }
  std::string path;
  std::vector<size_t> path_ends = {0};  // by depth
  for (uint32_t id = 1; id < tree.size() && !out.failed(); ++id) {
    path_ends.resize(tree[id].depth);
    path.resize(path_ends.back());
    if (tree[id].depth > 1) path += ';';
    path += names[tree[id].label];
    path_ends.push_back(path.size());
    const uint64_t value = weight == Weight::kPeriod ? self[id].period : self[id].samples;
    if (value == 0) continue;
    out.write(path);
    out.print(" {}\n", value);
  }
}

}  // namespace sonde::exporters
