#include "sonde/lock/table.h"

#include <algorithm>

namespace sonde::lock {

void Waits::add(const Waits& more) {
  count += more.count;
  total += more.total;
  least = std::min(least, more.least);
  most = std::max(most, more.most);
}

uint64_t Waits::figure(Figure which) const {
  switch (which) {
    case Figure::kCount:
      return count;
    case Figure::kTotal:
      return total;
    case Figure::kMost:
      return most;
    case Figure::kLeast:
      return count ? least : 0;
    case Figure::kMean:
      break;
  }
  return count ? total / count : 0;
}

Row& Table::row(const std::string& key) {
  if (rows_.size() >= most_rows_ && !rows_.contains(key)) {
    std::vector<std::pair<uint64_t, std::string>> by_total;
    by_total.reserve(rows_.size());
    for (const auto& [known, row] : rows_) by_total.emplace_back(row.waits.total, known);
    std::ranges::sort(by_total);
    by_total.resize(by_total.size() - most_rows_ / 2);
    for (const auto& [total, lesser] : by_total) others_.add(rows_.extract(lesser).mapped().waits);
  }
  return rows_[key];
}

std::vector<const Row*> Table::sorted(Figure by) const {
  std::vector<const Row*> rows;
  rows.reserve(rows_.size());
  for (const auto& [key, row] : rows_) rows.push_back(&row);
  std::ranges::sort(rows, [by](const Row* one, const Row* other) {
    if (one->waits.figure(by) != other->waits.figure(by)) return one->waits.figure(by) > other->waits.figure(by);
    return std::tie(one->name, one->address, one->id, one->type) <
           std::tie(other->name, other->address, other->id, other->type);
  });
  return rows;
}

}  // namespace sonde::lock
