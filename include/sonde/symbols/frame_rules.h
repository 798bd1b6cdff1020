// One object's unwind rules, as a cache by offset that all threads share.
//
// The first sight of an offset in a file works out its rule (file_rules.h). Only that reaches libdw, and threads take
// turns at it; every later sight is one hash lookup. Nothing is ever invalidated: an overwritten file gives no new
// rules. It holds at most a rule for each instruction that was seen in a stack, and goes with its object.
//
// A JIT's code does change, so its rules (jit_rules.h) are worked out each time.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "sonde/symbols/object.h"
#include "sonde/unwind/inference.h"

namespace sonde::symbols {

class ExpressionStore;

class FrameRules {
 public:
  explicit FrameRules(const Object& object);
  ~FrameRules();

  // `arch` is the recording's. A file for another machine has no rules. Only for a JIT does the time matter, and where
  // nothing is known of its code at that address, the rule is kMissingObject.
  unwind::Rule rule_at_offset(uint64_t offset, unwind::Arch arch, unwind::Query query = {}, uint64_t time = 0) const;

  struct Row {
    uint64_t start, end;
    unwind::Rule rule;
    std::vector<uint64_t> call_ends;  // the last byte of each call in it
  };
  // What .eh_frame says of these offsets, cut to them. It is not cached.
  std::vector<Row> rows_in(unwind::Code::Span offsets, unwind::Arch arch) const;

 private:
  static constexpr size_t kShardCount = 16;

  // Offsets are spread over several locks, so that threads in one library seldom meet.
  struct Shard {
    std::mutex mutex;
    absl::flat_hash_map<std::tuple<uint64_t, bool, bool>, unwind::Rule> rules;  // by offset and query
  };

  const Object& object_;
  std::unique_ptr<ExpressionStore> expressions_;
  mutable std::array<Shard, kShardCount> shards_;
};

}  // namespace sonde::symbols
