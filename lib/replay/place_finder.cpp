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
  symbols::Object* jit = range->object->kind() == symbols::ObjectKind::kJit ? range->object.get() : nullptr;
  // A library that is missing may lie where generated code once did, and has no names of its own to say so.
  const auto is_missing_library = [&] { return !range->object->build_id().empty() && !range->object->elf(); };
  if (!jit && space.jit() && space.jit()->names_any(range->start, range->end) && !is_missing_library())
    jit = space.jit();
  window = {.start = range->start,
            .size = range->end - range->start,
            .bias = range->offset - range->start,
            .salt = Place::salt_of(*range->object),
            .object = range->object.get(),
            .jit = jit,
            .generation = space.generation(),
            .changes_with_time = jit && jit->changes_with_time()};
  return true;
}

bool PlaceFinder::has_own_name(const Window& window, uint64_t offset) {
  return code_at({*window.object, offset}).symbol != nullptr;
}

uint64_t PlaceFinder::jit_offset(const Window& window, uint64_t address, uint64_t time) {
  const auto ask = [&] { return window.jit->offset_at_time(address, time); };
  return window.changes_with_time ? ask() : jit_offsets_.get(extend_hash(Place::salt_of(*window.jit), address), ask);
}

}  // namespace sonde::replay
