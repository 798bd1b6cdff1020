// From a sampled address to its place. One per thread: it remembers the mappings that it has met.
#pragma once

#include <array>

#include "sonde/replay/batch.h"
#include "sonde/replay/place.h"

namespace sonde::replay {

class PlaceFinder {
 public:
  // With `merge_strays`, all addresses outside the mappings are one place. They differ in every process, and a live
  // view must not grow with them.
  explicit PlaceFinder(bool merge_strays) : merge_strays_(merge_strays) {}

  void begin(const Setting& setting);

  Place find(uint64_t address, const AddressSpace& space, uint64_t time, bool kernel, bool after_call) {
    Window& window = windows_[((address >> kWindowShift) + space.generation() * kGenerationStride) % kWindows];
    if (window.generation != space.generation() || address - window.start >= window.size) [[unlikely]] {
      if (!open(window, address, space)) return {*unknown_, merge_strays_ ? 0 : address, kernel, after_call};
    }
    const uint64_t offset = address + window.bias;
    if (window.jit) [[unlikely]] {
      const uint64_t generated = jit_offset(window, address, time);
      if (window.jit == window.object || (generated != address && !has_own_name(window, offset)))
        return {*window.jit, generated, kernel, after_call};
    }
    return {*window.object, window.salt, offset, kernel, after_call};
  }

 private:
  // A mapping in one generation of an address space. While that generation is in use, it keeps the object alive.
  struct Window {
    uint64_t start = 0, size = 0;
    uint64_t bias = 0;  // from an address to its offset
    uint64_t salt = 0;
    symbols::Object* object = nullptr;
    symbols::Object* jit = nullptr;  // the same, or one that names some of a file's mapping
    uint32_t generation = 0;
    bool changes_with_time = false;
  };
  static constexpr size_t kWindows = 1024;
  static constexpr unsigned kWindowShift = 18;
  static constexpr uint64_t kGenerationStride = 397;  // any odd number that keeps recent generations apart
  static constexpr unsigned kJitCacheBits = 13;

  static bool open(Window& window, uint64_t address, const AddressSpace& space);
  static bool has_own_name(const Window& window, uint64_t offset);
  uint64_t jit_offset(const Window& window, uint64_t address, uint64_t time);

  bool merge_strays_;
  symbols::Object* unknown_ = nullptr;
  std::array<Window, kWindows> windows_;
  HashCache<uint64_t> jit_offsets_{kJitCacheBits};
  uint64_t jit_revision_ = 0;
};

}  // namespace sonde::replay
