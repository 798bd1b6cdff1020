// One system call as the kernel reported it, and its text.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/base/json.h"
#include "sonde/trace/call_table.h"

namespace sonde::trace {

struct Call {
  struct Detail {
    uint8_t kind = kNoDetail;
    std::string_view bytes;
  };

  // None where the bytes are too few. The details refer to them.
  static std::optional<Call> decode(std::string_view raw);

  bool has(CallFlag flag) const { return record.flags & flag; }
  int64_t result() const { return static_cast<int64_t>(record.values[kCallResult]); }
  // 0 where it did not fail.
  uint32_t error() const { return result() < 0 && result() >= -kHighestErrno ? -result() : 0; }

  CallRecord record;
  std::array<Detail, kCallValues> details;
};

// As in `openat(dfd: CWD, filename: "/etc/hosts", flags: RDONLY)      = 3`. Arguments that are 0 are left out.
void append_call(const Call& call, const CallTable& table, std::string& out);
// The same as fields of an open object.
void write_call(const Call& call, const CallTable& table, JsonWriter& json);

}  // namespace sonde::trace
