// Puts the frames of Python, Java and the like among a sample's native ones (perfdata/runtime_frames.h).
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <optional>
#include <shared_mutex>

#include "sonde/perfdata/runtime_frames.h"
#include "sonde/replay/options.h"
#include "sonde/replay/place.h"

namespace sonde::replay {

// The functions that a recording has defined so far. One thread defines them while others look them up.
class RuntimeFunctions {
 public:
  // A number keeps its first meaning.
  void define(const perfdata::RuntimeFunction& function, symbols::ObjectStore& objects);
  // At its line 0.
  std::optional<Place> find(uint32_t id) const;

 private:
  struct Defined {
    std::shared_ptr<symbols::Object> object;
    uint64_t offset;
  };

  mutable std::shared_mutex mutex_;
  absl::flat_hash_map<uint32_t, Defined> functions_;
};

// One per thread.
class StackEditor {
 public:
  using NativeFrame = absl::FunctionRef<Place(size_t position)>;
  // The position is that of the native frame that it is or comes from. False ends the visit.
  using Visit = absl::FunctionRef<bool(const Place& place, size_t position)>;

  explicit StackEditor(RuntimeFrames shown) : shown_(shown) {}

  // Visits the edited user frames, leaf first. Whatever the edits say, a native frame is visited once at most.
  void apply(perfdata::Words edits, const RuntimeFunctions& functions, size_t native_count, NativeFrame native,
             Visit visit);

 private:
  static constexpr unsigned kCacheBits = 12;

  std::optional<Place> place_of(const perfdata::StackEdit& edit, const RuntimeFunctions& functions);
  bool has_name(const Place& place);

  RuntimeFrames shown_;
  HashCache<bool> named_{kCacheBits};
  HashCache<std::optional<Place>> known_{kCacheBits};
};

}  // namespace sonde::replay
