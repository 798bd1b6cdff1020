// One object's unwind rules, as a cache by offset that all threads share.
//
// The first sight of an offset works out its rule: from the code itself for a signal trampoline, else from .eh_frame,
// else from .debug_frame, else from what we know of PLT stubs and entry points. Only that reaches libdw, and threads
// take turns at it; every later sight is one hash lookup.
//
// It assumes that an object's code never changes, so nothing is ever invalidated. It holds at most a rule for each
// instruction that was seen in a stack, and goes with its object.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <mutex>

#include "sonde/symbols/object.h"
#include "sonde/unwind/rule.h"

namespace sonde::symbols {

class FrameRules {
 public:
  explicit FrameRules(const Object& object) : object_(object) {}

  // `arch` is the recording's. A file for another machine has no rules.
  unwind::Rule rule_at_offset(uint64_t offset, unwind::Arch arch) const;

 private:
  static constexpr size_t kShardCount = 16;

  // Offsets are spread over several locks, so that threads in one library seldom meet.
  struct Shard {
    std::mutex mutex;
    absl::flat_hash_map<uint64_t, unwind::Rule> rules;
  };

  unwind::Rule work_out(const ElfFile& file, uint64_t offset, unwind::Arch arch) const;

  const Object& object_;
  mutable std::array<Shard, kShardCount> shards_;
};

}  // namespace sonde::symbols
