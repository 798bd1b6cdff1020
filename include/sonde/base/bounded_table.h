// A table whose memory has a limit, and whose totals stay exact.
#pragma once

#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace sonde {

// A Row has `uint64_t weight() const` and `void absorb(const Row&)`.
template <typename Key, typename Row>
class BoundedTable {
 public:
  explicit BoundedTable(size_t most_rows, Row others = {}) : most_rows_(most_rows), others_(std::move(others)) {}

  // Where a new row would be one too many, the lighter half first goes into others(). A key of those starts afresh.
  Row& row(const Key& key) {
    if (rows_.size() >= most_rows_ && !rows_.contains(key)) fold_lighter_half();
    return rows_[key];
  }

  // In the order of their keys.
  std::vector<const Row*> rows() const {
    using Entry = std::pair<const Key, Row>;
    std::vector<const Entry*> entries;
    entries.reserve(rows_.size());
    for (const Entry& entry : rows_) entries.push_back(&entry);
    std::ranges::sort(entries, {}, &Entry::first);
    std::vector<const Row*> rows;
    rows.reserve(entries.size());
    for (const Entry* entry : entries) rows.push_back(&entry->second);
    return rows;
  }

  const Row& others() const { return others_; }

 private:
  void fold_lighter_half() {
    std::vector<std::pair<uint64_t, Key>> by_weight;
    by_weight.reserve(rows_.size());
    for (const auto& [key, row] : rows_) by_weight.emplace_back(row.weight(), key);
    std::ranges::sort(by_weight);
    if (by_weight.size() > 1) by_weight.resize(by_weight.size() / 2);
    for (const auto& [weight, key] : by_weight) others_.absorb(rows_.extract(key).mapped());
  }

  size_t most_rows_;
  absl::node_hash_map<Key, Row> rows_;
  Row others_;
};

}  // namespace sonde
