#include "sonde/replay/place_finder.h"

namespace sonde::replay {

void PlaceFinder::begin(const Setting& setting) {
  unknown_ = setting.unknown.get();
  if (setting.jit_revision == jit_revision_) return;
  jit_revision_ = setting.jit_revision;
  jit_offsets_.clear();
  windows_ = {};
}

bool PlaceFinder::open(Window& window, uint64_t address, const AddressSpace& space) {
  const MappedRange* range = space.find(address);
  if (!range) return false;
  window = {.start = range->start,
            .size = range->end - range->start,
            .bias = range->offset - range->start,
            .salt = Place::salt_of(*range->object),
            .object = range->object.get(),
            .generation = space.generation(),
            .jit = range->object->kind() == symbols::ObjectKind::kJit,
            .changes_with_time = range->object->changes_with_time()};
  return true;
}

uint64_t PlaceFinder::jit_offset(const Window& window, uint64_t address, uint64_t time) {
  const auto ask = [&] { return window.object->offset_at_time(address, time); };
  return window.changes_with_time ? ask() : jit_offsets_.get(extend_hash(window.salt, address), ask);
}

}  // namespace sonde::replay
