// Rules for code that has no tables, worked out from its instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "sonde/unwind/rule.h"

namespace sonde::unwind {

class Code {
 public:
  struct Span {
    uint64_t start, end;
  };

  // Up to `size` bytes, fewer where the code ends. Valid until the next call.
  virtual std::string_view bytes_at(uint64_t address, size_t size) const = 0;
  // The last function that is known, by a symbol or a table, to start at or before the address. It may have ended
  // there, and is empty where it only marks the start of all code.
  virtual std::optional<Span> function_before(uint64_t /*address*/) const { return std::nullopt; }

 protected:
  ~Code() = default;
};

// In all of these, `pc` is the next instruction to run.

// kInferred or kRoot. None where the instructions leave the frame in doubt.
std::optional<Rule> infer_rule(const Code& code, Arch arch, uint64_t pc, Query query);
// Whether some way leads from there to a return.
bool can_return(const Code& code, Arch arch, uint64_t pc);

struct PrecedingCall {
  Rule::Answer exists;
  std::optional<uint64_t> target;  // of a direct call
};
PrecedingCall call_before(const Code& code, Arch arch, uint64_t pc);
// The last byte of whatever reads as a call, among those bytes. call_before() finds a call after each.
std::vector<uint64_t> call_ends(const Code& code, Arch arch, Code::Span span);

// Whether this is the code that ends a signal handler, in any C library, runtime or vdso.
bool is_signal_return(const Code& code, Arch arch, uint64_t pc, bool after_call);

}  // namespace sonde::unwind
