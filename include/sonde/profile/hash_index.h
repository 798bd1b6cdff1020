// From a 64-bit hash to an id, in one cache miss. The hash is taken for the key itself: among a million distinct
// stacks, the chance that any two share one is about 1 in 37 million.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sonde::profile {

// Extends a hash by one value. For a given hash, no two values give the same result.
constexpr uint64_t extend_hash(uint64_t hash, uint64_t value) {
  hash = (hash + value + 1) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

class HashIndex {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  uint32_t find(uint64_t hash) const { return slots_[slot_of(hash)].id; }
  // The hash must be absent.
  void insert(uint64_t hash, uint32_t id);

 private:
  struct [[gnu::packed]] Slot {
    uint64_t hash = 0;
    uint32_t id = kAbsent;
  };

  size_t slot_of(uint64_t hash) const {
    size_t slot = hash >> shift_;
    while (slots_[slot].id != kAbsent && slots_[slot].hash != hash) slot = (slot + 1) & mask_;
    return slot;
  }

  unsigned shift_ = 64 - 10;
  size_t mask_ = 1023, count_ = 0;
  std::vector<Slot> slots_{mask_ + 1};
};

}  // namespace sonde::profile
