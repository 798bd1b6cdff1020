// From a 64-bit hash to an id, in one cache miss. The hash is taken for the key itself: among a million distinct
// keys, the chance that any two share one is about 1 in 37 million.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sonde {

// Extends a hash by one value. For a given hash, no two values give the same result.
constexpr uint64_t extend_hash(uint64_t hash, uint64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  constexpr unsigned kFold = 29;
  const uint64_t product = (hash + value + 1) * kGoldenRatio;
  return product ^ product >> kFold;
}

class HashIndex {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  uint32_t find(uint64_t hash) const { return slots_[slot_of(hash)].id; }
  // The hash's id. Where it had none, that is `new_id` from now on.
  uint32_t find_or_add(uint64_t hash, uint32_t new_id) {
    Slot& slot = slots_[slot_of(hash)];
    if (slot.id != kAbsent) return slot.id;
    slot = {hash, new_id};
    ++count_;
    if (count_ * kLoadDivisor > slots_.size() * kLoadDividend) grow();
    return new_id;
  }
  // Starts to fetch the memory that a lookup will need.
  [[gnu::always_inline]] void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[hash >> shift_]); }
  // Keeps the memory.
  void clear();
  size_t size() const { return count_; }

 private:
  struct [[gnu::packed]] Slot {
    uint64_t hash = 0;
    uint32_t id = kAbsent;
  };
  static constexpr unsigned kFirstBits = 10;
  static constexpr size_t kLoadDividend = 5, kLoadDivisor = 8;  // the share of slots in use at which they double

  size_t slot_of(uint64_t hash) const {
    size_t slot = hash >> shift_;
    while (slots_[slot].id != kAbsent && slots_[slot].hash != hash) slot = (slot + 1) & mask_;
    return slot;
  }
  void grow();

  unsigned shift_ = 64 - kFirstBits;
  size_t mask_ = (size_t{1} << kFirstBits) - 1;
  size_t count_ = 0;
  std::vector<Slot> slots_{mask_ + 1};
};

// Remembers a value for recent hashes, in fixed memory: each has one slot, and takes it from the last one there.
template <typename T>
class HashCache {
 public:
  explicit HashCache(unsigned bits) : shift_(64 - bits) {}

  // What `make()` gave when it was last called for this hash. Valid until the next call.
  template <typename Make>
  [[gnu::always_inline]] const T& get(uint64_t hash, const Make& make) {
    if (!slots_.empty()) [[likely]] {
      const Slot& slot = slots_[hash >> shift_];
      if (slot.hash == hash) [[likely]]
        return slot.value;
    }
    return put(hash, make);
  }
  void clear() { slots_.clear(); }

 private:
  struct Slot {
    uint64_t hash = 0;
    T value{};
  };

  template <typename Make>
  [[gnu::noinline]] const T& put(uint64_t hash, const Make& make) {
    if (slots_.empty()) {
      slots_.resize(size_t{1} << (64 - shift_));
      slots_[0].hash = UINT64_MAX;  // an empty slot holds a hash that belongs in another
    }
    Slot& slot = slots_[hash >> shift_];
    slot = {hash, make()};
    return slot.value;
  }

  unsigned shift_;
  std::vector<Slot> slots_;  // empty until first used
};

}  // namespace sonde
