// The time of day, in nanoseconds since 1970, as people write it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sonde/base/result.h"

namespace sonde {

uint64_t wall_nanos();
// "2026-03-01 02:10:00", in the local time zone.
std::string format_clock_time(uint64_t nanos);

struct ClockRange {
  uint64_t since = 0, until = UINT64_MAX;  // the latter is not part of it
};

// Either text may be empty. Each is one of
//   [DAY] HH:MM[:SS][ZONE]   where DAY is 2026-03-01, today or yesterday, and ZONE is Z, UTC or +01:00
//   DAY                      its start
//   10m, -10m, 10m ago, now
//   @SECONDS                 since 1970
// A time without a day is the last such up to `now`, except that `until` is then the first such after `since`.
Result<ClockRange> parse_clock_range(std::string_view since, std::string_view until, uint64_t now);

}  // namespace sonde
