#include "hierarchy.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "call_graph.h"
#include "sonde/base/text.h"
#include "sonde/report/columns.h"

namespace sonde::report {
namespace {

constexpr size_t kLevelIndent = 3;

class HierarchyPrinter {
 public:
  HierarchyPrinter(const profile::Histogram& histogram, const ReportStyle& style, Output& out)
      : histogram_(histogram), style_(style), columns_(histogram, style), out_(out) {
    for (const Columns::Column& column : columns_.all()) (column.is_figure() ? figures_ : levels_).push_back(column);
  }

  void print() {
    if (style_.headings) print_headings();
    std::vector<size_t> rows(histogram_.rows().size());
    std::iota(rows.begin(), rows.end(), 0);
    if (!levels_.empty()) print_level(rows, 0);
    out_.write("\n\n");
  }

 private:
  struct Group {
    profile::Row sum;
    std::vector<size_t> rows;
  };

  // What the deepest level is indented by.
  size_t margin() const {
    return style_.separator.empty() && !levels_.empty() ? kLevelIndent * (levels_.size() - 1) : 0;
  }

  void print_headings() {
    std::vector<std::string> figures, keys;
    figures.reserve(figures_.size());
    keys.reserve(levels_.size());
    for (const Columns::Column& column : figures_) figures.push_back(columns_.padded_heading(column));
    for (const Columns::Column& column : levels_) keys.emplace_back(trim(column.heading));
    const std::string left = std::string(margin(), ' ') + join(figures, columns_.gap());
    const std::string right = join(keys, " / ");
    out_.print("# {}{}{}\n", left, columns_.gap(), right);
    if (style_.separator.empty())
      out_.print("# {}  {}\n#\n", std::string(left.size(), '.'), std::string(right.size(), '.'));
  }

  // At the last level each row stays by itself, as two functions may have one name.
  std::vector<Group> groups_of(const std::vector<size_t>& rows, size_t level) const {
    std::vector<Group> groups;
    absl::flat_hash_map<std::string_view, size_t> by_cell;
    for (const size_t index : rows) {
      const profile::Row& row = histogram_.rows()[index];
      const bool is_last = level + 1 == levels_.size();
      const size_t id = is_last ? groups.size()
                                : by_cell.try_emplace(row.cells[levels_[level].key_index], groups.size()).first->second;
      if (id == groups.size()) groups.push_back({{row.cells, row.context, row.frame}});
      Group& group = groups[id];
      group.sum.self += row.self;
      group.sum.samples += row.samples;
      group.sum.in_kernel += row.in_kernel;
      group.rows.push_back(index);
    }
    std::ranges::stable_sort(groups, std::greater(), [](const Group& group) { return group.sum.self; });
    return groups;
  }

  void print_level(const std::vector<size_t>& rows, size_t level) {
    for (const Group& group : groups_of(rows, level)) {
      if (percent_of(group.sum.self, histogram_.total().period) < style_.percent_limit || lines_ == style_.row_limit)
        return;
      ++lines_;
      std::string text(kLevelIndent * level + (style_.separator.empty() ? columns_.gap().size() : 0), ' ');
      for (const Columns::Column& figure : figures_) {
        columns_.append(group.sum, figure, text);
        text += columns_.gap();
      }
      text.append(margin(), ' ');
      columns_.append(group.sum, levels_[level], text);
      text += '\n';
      const bool is_last = level + 1 == levels_.size();
      if (is_last) append_call_graph(histogram_, group.rows.front(), style_, text);
      out_.write(text);
      if (!is_last) print_level(group.rows, level + 1);
    }
  }

  const profile::Histogram& histogram_;
  const ReportStyle& style_;
  const Columns columns_;
  std::vector<Columns::Column> figures_, levels_;
  Output& out_;
  size_t lines_ = 0;
};

}  // namespace

void print_hierarchy(const profile::Histogram& histogram, const ReportStyle& style, Output& out) {
  HierarchyPrinter(histogram, style, out).print();
}

}  // namespace sonde::report
