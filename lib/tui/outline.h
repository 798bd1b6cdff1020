// A histogram's rows and their call chains as the lines that are unfolded. What is unfolded is remembered by name, so
// it outlasts a new sort order, a zoom and each update of a live profile.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <vector>

#include "view.h"

namespace sonde::tui {

class Outline {
 public:
  static constexpr char kFolded = '+', kUnfolded = '-', kNoMark = ' ';

  struct Line {
    uint64_t key;
    uint32_t row;
    const profile::CallNode* node;  // null on the row's own line
    int depth;
    char mark;
    bool has_percent;  // not where a chain just goes on
  };

  void rebuild(const Session& session);

  const profile::Histogram& histogram() const { return *histogram_; }
  const std::vector<Line>& lines() const { return lines_; }
  double percent(uint64_t period) const { return percent_of(period, total_); }
  profile::CallOrder order() const { return order_; }
  std::optional<size_t> find(uint64_t key) const;

  void toggle(const Line& line);
  // All levels of one row.
  void toggle_deeply(const Line& line);
  void set_all(bool unfolded);

 private:
  uint64_t choose_rows(const Session& session);
  uint64_t key_of_row(uint32_t row) const;
  void list();
  void list_chains(const profile::CallNode& parent, const Line& above, bool deeply);
  bool is_unfolded(uint64_t key, bool otherwise) const;

  std::optional<profile::Histogram> histogram_;
  std::vector<uint32_t> rows_;  // those that the search and the limit leave
  std::map<uint32_t, profile::CallNode> trees_;
  std::vector<Line> lines_;
  uint64_t total_ = 0;
  profile::CallOrder order_{};
  double chain_limit_ = 0;
  bool has_stacks_ = false, all_unfolded_ = false;
  absl::flat_hash_map<uint64_t, bool> unfolded_, deeply_;
};

}  // namespace sonde::tui
