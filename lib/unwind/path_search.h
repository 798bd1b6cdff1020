// Follows every way through some code once, with the state of the frame along it.
//
// A call may never return, and then what follows it is other code, with another frame. So the ways that pass the fewest
// calls are followed first, and none goes on from a call into what looks like the start of a function.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>

#include "frame_state.h"
#include "sonde/unwind/inference.h"

namespace sonde::unwind {

struct Path {
  uint64_t address;
  FrameState state;
  unsigned calls = 0;                       // how many it has passed
  std::optional<Value> stack_at_last_call;  // the stack pointer there
};

class PathSearch {
 public:
  // It stays within `bounds`, and takes at most `budget` instructions, which it counts down.
  PathSearch(const Code& code, Arch arch, Code::Span bounds, size_t& budget)
      : code_(code), arch_(arch), bounds_(bounds), budget_(budget) {}

  void add(Path path) { waiting_.push_back(std::move(path)); }
  // Adds a path that stands just after a call, unless that seems not to return.
  void add_after_call(Path path);
  // Goes on to the next instruction that has not been met. False where there is none.
  bool advance();

  // These two are of that instruction, before it has run.
  const Path& path() const { return waiting_.front(); }
  const Instruction& instruction() const { return instruction_; }

  Unknowns& unknowns() { return unknowns_; }
  // The first address from this one on that is in no instruction met so far, and is not padding.
  uint64_t next_unmet(uint64_t address) const;
  uint64_t furthest() const { return furthest_; }

 private:
  struct Met {
    Value stack_pointer;
    unsigned calls;
    uint8_t size;
  };

  std::optional<Instruction> decode_at(uint64_t address) const;
  bool looks_like_entry(uint64_t address) const;
  void run_current();
  void branch(Path& path, uint64_t target);

  const Code& code_;
  Arch arch_;
  Code::Span bounds_;
  size_t& budget_;
  Unknowns unknowns_;
  std::deque<Path> waiting_;  // by their calls; the first is being followed
  absl::flat_hash_map<uint64_t, Met> met_;
  Instruction instruction_;
  bool has_current_ = false;
  uint64_t furthest_ = 0;
};

}  // namespace sonde::unwind
