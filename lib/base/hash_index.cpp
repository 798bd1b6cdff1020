#include "sonde/base/hash_index.h"

#include <algorithm>

#include "sonde/base/pages.h"

namespace sonde {

// Slots are in the order of their hashes' top bits, so this reads and writes in sequence.
void HashIndex::grow() {
  const std::vector<Slot> old = std::move(slots_);
  --shift_;
  mask_ = mask_ * 2 + 1;
  slots_.clear();
  reserve_large(slots_, mask_ + 1);
  slots_.assign(mask_ + 1, {});
  for (const Slot& slot : old)
    if (slot.id != kAbsent) slots_[slot_of(slot.hash)] = slot;
}

void HashIndex::clear() {
  std::fill(slots_.begin(), slots_.end(), Slot{});
  count_ = 0;
}

}  // namespace sonde
