// The kernel unwinder copies stacks until it has the rules that it wants, and a rule takes some rounds to get there.
// So rounds are short while a good part of the stacks want one.
#pragma once

#include <cstdint>

#include "sonde/bpf/stack_joiner.h"

namespace sonde::record {

class RoundPacer {
 public:
  // `counts` are the totals so far.
  void end_round(const bpf::WalkCounts& counts);
  // The longest that the next round should take.
  uint64_t patience_nanos() const;

 private:
  static constexpr int kRoundsToTeach = 4;

  bpf::WalkCounts before_;
  int hurried_rounds_left_ = kRoundsToTeach;  // at the start every rule is missing
  int rounds_in_want_ = 0;                    // since the last in which the kernel did well
};

}  // namespace sonde::record
