#include "outline.h"

#include <absl/hash/hash.h>
#include <absl/types/span.h>

#include <algorithm>

namespace sonde::tui {

void Outline::rebuild(const Session& session) {
  using profile::SortKey;
  profile::HistogramOptions options = session.options.histogram;
  options.filter = session.filter();
  has_stacks_ = session.has_stacks();
  const auto is_by_line = [](SortKey key) { return key == SortKey::kSourceLine || key == SortKey::kSourceFile; };
  // Without the callers' addresses, their lines are not known.
  options.children &= has_stacks_ && (session.profile().options().stack_addresses ||
                                      std::none_of(options.keys.begin(), options.keys.end(), is_by_line));
  order_ = session.options.order.value_or(options.children ? profile::CallOrder::kCallerFirst
                                                           : profile::CallOrder::kCalleeFirst);
  chain_limit_ = session.options.chain_limit;
  trees_.clear();
  histogram_.emplace(session.profile(), options);

  const std::vector<profile::Row>& rows = histogram_->rows();
  const size_t symbol = std::find(options.keys.begin(), options.keys.end(), SortKey::kSymbol) - options.keys.begin();
  const auto matches = [&](std::string_view cell) { return contains_ignoring_case(cell, session.search); };
  uint64_t matched = 0;
  rows_.clear();
  for (uint32_t row = 0; row < rows.size(); ++row) {
    const auto& cells = rows[row].cells;
    if (symbol < cells.size() ? !matches(cells[symbol]) : std::none_of(cells.begin(), cells.end(), matches)) continue;
    rows_.push_back(row);
    matched += rows[row].self;
  }
  // Children count samples that a function filter leaves out, so they can be relative to the threads only.
  if (options.children) {
    const std::vector<bool> in_view = session.contexts_in_view();
    matched = 0;
    for (const profile::Bucket& bucket : session.profile().buckets())
      matched += in_view[bucket.context] ? bucket.period : 0;
  }
  total_ = session.options.relative ? matched : histogram_->total().period;
  std::erase_if(rows_, [&](uint32_t row) { return percent(rows[row].children) < session.options.row_limit; });
  list();
}

bool Outline::is_unfolded(uint64_t key, bool otherwise) const {
  const auto choice = unfolded_.find(key);
  return choice == unfolded_.end() ? otherwise : choice->second;
}

void Outline::list() {
  lines_.clear();
  for (const uint32_t index : rows_) {
    const profile::Row& row = histogram_->rows()[index];
    const uint64_t key = absl::HashOf(absl::MakeConstSpan(row.cells));
    const auto choice = deeply_.find(key);
    const bool deeply =
        choice != deeply_.end() ? choice->second : all_unfolded_ && percent(row.children) >= chain_limit_;
    const bool unfolded = has_stacks_ && is_unfolded(key, deeply);
    const Line line{key, index, nullptr, 0, !has_stacks_ ? ' ' : unfolded ? '-' : '+', true};
    lines_.push_back(line);
    if (!unfolded) continue;
    if (!trees_.contains(index))
      trees_[index] = histogram_->call_tree(index, order_, row.children * chain_limit_ / 100);
    list_chains(trees_[index], line, deeply);
  }
}

// As in perf, a run of calls with no branch in it is one item: it is folded as one and not indented.
void Outline::list_chains(const profile::CallNode& parent, const Line& above, bool deeply) {
  const replay::Frames& frames = histogram_->profile().frames();
  const auto key_under = [&](uint64_t key, const profile::CallNode& node) {
    return absl::HashOf(key, frames.function_of(node.frame).key);
  };
  for (const profile::CallNode& head : parent.children) {
    Line line{key_under(above.key, head), above.row, &head, above.depth + 1, ' ', true};
    if (!head.children.empty()) line.mark = is_unfolded(line.key, deeply || parent.children.size() == 1) ? '-' : '+';
    lines_.push_back(line);
    if (line.mark != '-') continue;
    const profile::CallNode* node = &head;
    while (node->children.size() == 1 && node->children[0].total.period == node->total.period) {
      node = &node->children.front();
      line = {key_under(line.key, *node), line.row, node, line.depth, ' ', false};
      lines_.push_back(line);
    }
    list_chains(*node, line, deeply);
  }
}

std::optional<size_t> Outline::find(uint64_t key) const {
  const auto line = std::find_if(lines_.begin(), lines_.end(), [&](const Line& each) { return each.key == key; });
  return line == lines_.end() ? std::nullopt : std::optional<size_t>(line - lines_.begin());
}

void Outline::toggle(const Line& line) {
  unfolded_[line.key] = line.mark == '+';
  list();
}

void Outline::toggle_deeply(const Line& line) {
  const uint64_t key = absl::HashOf(absl::MakeConstSpan(histogram_->rows()[line.row].cells));
  bool any_folded = false;
  for (const Line& each : lines_) {
    if (each.row != line.row) continue;
    any_folded |= each.mark == '+';
    unfolded_.erase(each.key);
  }
  deeply_[key] = any_folded;
  list();
}

void Outline::set_all(bool unfolded) {
  all_unfolded_ = unfolded;
  unfolded_.clear();
  deeply_.clear();
  list();
}

}  // namespace sonde::tui
