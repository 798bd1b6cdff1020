// What each system call is named, and what its arguments are.
#pragma once

#include <bitset>
#include <span>
#include <string>
#include <vector>

#include "sonde/base/result.h"
#include "sonde/bpf/call_types.h"

namespace sonde::trace {

struct ValueNames;

struct Parameter {
  enum class Style : uint8_t { kInt, kLong, kSize, kHex, kOctal, kDescriptor, kFolder, kNamed };

  std::string_view name;
  Style style = Style::kInt;
  DetailKind detail = kNoDetail;
  const ValueNames* names = nullptr;  // for kNamed
};

using ArgumentSet = std::bitset<kCallResult>;
// Which arguments a call ignores, given the others. Their registers hold whatever was left in them.
using UnusedArguments = ArgumentSet (*)(const CallRecord& call);

struct Signature {
  std::string_view name;  // empty for a number that is unknown
  std::vector<Parameter> parameters;
  Parameter result{.style = Parameter::Style::kLong};
  CallRole role = kCallReturns;
  UnusedArguments unused = nullptr;
};

class CallTable {
 public:
  // Of this machine, for its 64-bit programs and its 32-bit ones.
  CallTable();

  // By the ids of bpf/call_types.h.
  const Signature& operator[](uint32_t id) const { return signatures_[id % kCallIds]; }
  // Such as "openat", or "syscall_470".
  std::string name(uint32_t id) const;

  // Which calls a list of names and globs stands for, by id. A '!' before the first turns the list into exceptions.
  Result<std::vector<bool>> select(std::span<const std::string> names) const;

 private:
  std::vector<Signature> signatures_;
};

constexpr bool is_32_bit(uint32_t id) { return id >= kCallNumbers; }

}  // namespace sonde::trace
