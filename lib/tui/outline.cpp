#include "outline.h"

#include <absl/hash/hash.h>
#include <absl/types/span.h>

#include <algorithm>

namespace sonde::tui {
namespace {

// Without the callers' addresses, their lines are not known.
bool can_show_children(const Session& session) {
  using profile::SortKey;
  const std::vector<SortKey>& keys = session.options.histogram.keys;
  const auto is_by_line = [](SortKey key) { return key == SortKey::kSourceLine || key == SortKey::kSourceFile; };
  return session.has_stacks() &&
         (session.profile().options().stack_addresses || std::none_of(keys.begin(), keys.end(), is_by_line));
}

uint64_t period_of_threads_in_view(const Session& session) {
  const std::vector<bool> in_view = session.contexts_in_view();
  uint64_t period = 0;
  for (const profile::Bucket& bucket : session.profile().buckets())
    if (in_view[bucket.context]) period += bucket.period;
  return period;
}

}  // namespace

void Outline::rebuild(const Session& session) {
  profile::HistogramOptions options = session.options.histogram;
  options.filter = session.filter();
  if (!can_show_children(session)) options.children = false;
  has_stacks_ = session.has_stacks();
  order_ = options.children ? profile::CallOrder::kCallerFirst : profile::CallOrder::kCalleeFirst;
  if (session.options.order) order_ = *session.options.order;
  chain_limit_ = session.options.chain_limit;
  trees_.clear();
  histogram_.emplace(session.profile(), options);

  const uint64_t matched = choose_rows(session);
  // Children count samples that a function filter leaves out, so they can be relative to the threads only.
  total_ = session.whole(options.children ? period_of_threads_in_view(session) : matched);
  const auto is_light = [&](uint32_t row) {
    return percent(histogram_->rows()[row].children) < session.options.row_limit;
  };
  std::erase_if(rows_, is_light);
  if (session.options.by_self && options.children)
    std::ranges::stable_sort(rows_, std::greater(), [this](uint32_t row) { return histogram_->rows()[row].self; });
  list();
}

// Keeps the rows that the search finds: by their symbol, or else by any cell. Returns their Self.
uint64_t Outline::choose_rows(const Session& session) {
  const std::vector<profile::Row>& rows = histogram_->rows();
  const std::vector<profile::SortKey>& keys = histogram_->options().keys;
  const size_t symbol = std::find(keys.begin(), keys.end(), profile::SortKey::kSymbol) - keys.begin();
  const auto matches = [&](std::string_view cell) { return contains_ignoring_case(cell, session.search); };
  uint64_t matched = 0;
  rows_.clear();
  for (uint32_t row = 0; row < rows.size(); ++row) {
    const auto& cells = rows[row].cells;
    const bool found =
        symbol < cells.size() ? matches(cells[symbol]) : std::any_of(cells.begin(), cells.end(), matches);
    if (!found) continue;
    rows_.push_back(row);
    matched += rows[row].self;
  }
  return matched;
}

uint64_t Outline::key_of_row(uint32_t row) const {
  return absl::HashOf(absl::MakeConstSpan(histogram_->rows()[row].cells));
}

bool Outline::is_unfolded(uint64_t key, bool otherwise) const {
  const auto choice = unfolded_.find(key);
  return choice == unfolded_.end() ? otherwise : choice->second;
}

void Outline::list() {
  lines_.clear();
  for (const uint32_t index : rows_) {
    const profile::Row& row = histogram_->rows()[index];
    const uint64_t key = key_of_row(index);
    const auto choice = deeply_.find(key);
    const bool deeply =
        choice != deeply_.end() ? choice->second : all_unfolded_ && percent(row.children) >= chain_limit_;
    Line line{key, index, nullptr, 0, kNoMark, true};
    if (has_stacks_) line.mark = is_unfolded(key, deeply) ? kUnfolded : kFolded;
    lines_.push_back(line);
    if (line.mark != kUnfolded) continue;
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
    Line line{key_under(above.key, head), above.row, &head, above.depth + 1, kNoMark, true};
    if (!head.children.empty())
      line.mark = is_unfolded(line.key, deeply || parent.children.size() == 1) ? kUnfolded : kFolded;
    lines_.push_back(line);
    if (line.mark != kUnfolded) continue;
    const profile::CallNode* node = &head;
    while (node->children.size() == 1 && node->children[0].total.period == node->total.period) {
      node = &node->children.front();
      line = {key_under(line.key, *node), line.row, node, line.depth, kNoMark, false};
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
  unfolded_[line.key] = line.mark == kFolded;
  list();
}

void Outline::toggle_deeply(const Line& line) {
  bool any_folded = false;
  for (const Line& each : lines_) {
    if (each.row != line.row) continue;
    if (each.mark == kFolded) any_folded = true;
    unfolded_.erase(each.key);
  }
  deeply_[key_of_row(line.row)] = any_folded;
  list();
}

void Outline::set_all(bool unfolded) {
  all_unfolded_ = unfolded;
  unfolded_.clear();
  deeply_.clear();
  list();
}

}  // namespace sonde::tui
