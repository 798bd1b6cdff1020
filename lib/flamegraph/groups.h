// The indices from 0 to a count, grouped by a small integer key, each group in rising order: a counting sort.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace sonde::flamegraph {

class Groups {
 public:
  template <typename KeyOf>
  Groups(size_t count, size_t key_count, const KeyOf& key_of) : starts_(key_count + 1), indices_(count) {
    for (uint32_t index = 0; index < count; ++index) ++starts_[key_of(index)];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    // Each group is filled from its end, so its start is right once it is full.
    for (uint32_t left = count; left > 0; --left) {
      uint32_t& start = starts_[key_of(left - 1)];
      --start;
      indices_[start] = left - 1;
    }
  }

  std::span<const uint32_t> operator[](size_t key) const {
    return {indices_.data() + starts_[key], starts_[key + 1] - starts_[key]};
  }
  std::vector<uint32_t> all() && { return std::move(indices_); }

 private:
  std::vector<uint32_t> starts_, indices_;
};

}  // namespace sonde::flamegraph
