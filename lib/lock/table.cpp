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

std::vector<const Row*> Table::sorted(Figure by) const {
  std::vector<const Row*> rows = rows_.rows();
  std::ranges::sort(rows, [by](const Row* one, const Row* other) {
    if (one->waits.figure(by) != other->waits.figure(by)) return one->waits.figure(by) > other->waits.figure(by);
    return std::tie(one->name, one->address, one->id, one->type) <
           std::tie(other->name, other->address, other->id, other->type);
  });
  return rows;
}

}  // namespace sonde::lock
