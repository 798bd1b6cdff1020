#include "sonde/record/round_pacer.h"

#include "sonde/base/text.h"

namespace sonde::record {

void RoundPacer::end_round(const bpf::WalkCounts& counts) {
  constexpr uint64_t kWorthHurrying = 4;  // one stack in so many
  constexpr int kMostRoundsInWant = 200;  // some rules never come, as for a file that cannot be read
  const uint64_t wanted = counts.wanted_rules - before_.wanted_rules;
  const uint64_t unwound = counts.in_kernel - before_.in_kernel;
  before_ = counts;
  if (hurried_rounds_left_ > 0) --hurried_rounds_left_;
  if (wanted * kWorthHurrying <= wanted + unwound) {
    if (unwound > 0) rounds_in_want_ = 0;
  } else if (rounds_in_want_ < kMostRoundsInWant) {
    ++rounds_in_want_;
    hurried_rounds_left_ = kRoundsToTeach;
  }
}

uint64_t RoundPacer::patience_nanos() const {
  constexpr uint64_t kHurriedRound = 3 * kNanosPerMilli;
  return hurried_rounds_left_ > 0 ? kHurriedRound : UINT64_MAX;
}

}  // namespace sonde::record
