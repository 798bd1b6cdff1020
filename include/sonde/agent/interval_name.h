// The name of an interval's file, as in "0000000042_20260301T021000.000Z_10000ms_web1.pb.gz". The number keeps a
// folder's files unique and in order whatever the clock does, and the times let a reader choose without opening any.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/base/text.h"

namespace sonde::agent {

struct IntervalName {
  // None for any other file's name.
  static std::optional<IntervalName> parse(std::string_view name);
  std::string text() const;
  uint64_t start_nanos() const { return start_millis * kNanosPerMilli; }
  uint64_t end_nanos() const { return (start_millis + millis) * kNanosPerMilli; }

  uint64_t number = 0;
  uint64_t start_millis = 0;  // since 1970
  uint32_t millis = 0;
  std::string host;  // see plain_name()
};

// Of limited length and never empty, with '_' for all but ASCII letters, digits, '.' and '-'.
std::string plain_name(std::string_view text);

}  // namespace sonde::agent
