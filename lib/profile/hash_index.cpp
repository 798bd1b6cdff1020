#include "sonde/profile/hash_index.h"

#include <utility>

namespace sonde::profile {

void HashIndex::insert(uint64_t hash, uint32_t id) {
  slots_[slot_of(hash)] = {hash, id};
  if (++count_ * 8 <= slots_.size() * 5) return;
  // Slots are in the order of their hashes' top bits, so this reads and writes in sequence.
  --shift_;
  mask_ = mask_ * 2 + 1;
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(mask_ + 1)))
    if (slot.id != kAbsent) slots_[slot_of(slot.hash)] = slot;
}

}  // namespace sonde::profile
