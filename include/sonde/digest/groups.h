// The indices 0..count-1 grouped by a small integer key, each group in its first order: a counting sort.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace sonde::digest {

class Groups {
 public:
  template <typename KeyOf>
  Groups(size_t count, size_t key_count, const KeyOf& key_of) : starts_(key_count + 2), indices_(count) {
    for (uint32_t index = 0; index < count; ++index) ++starts_[key_of(index) + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (uint32_t index = 0; index < count; ++index) indices_[starts_[key_of(index) + 1]++] = index;
  }

  std::span<const uint32_t> operator[](size_t key) const {
    return {indices_.data() + starts_[key], starts_[key + 1] - starts_[key]};
  }
  std::vector<uint32_t> all() && { return std::move(indices_); }

 private:
  std::vector<uint32_t> starts_, indices_;
};

}  // namespace sonde::digest
