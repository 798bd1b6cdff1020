// Registers, stack bytes and rules in; return addresses out. No I/O happens here.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sonde/perfdata/records.h"
#include "sonde/unwind/registers.h"
#include "sonde/unwind/rule.h"
#include "sonde/unwind/runtime_stepper.h"

namespace sonde::unwind {

class RuleSource {
 public:
  // The result is valid until the next call.
  virtual const Rule& rule_at(uint64_t address, Query query) = 0;

 protected:
  ~RuleSource() = default;
};

constexpr size_t kDeepestStack = 1024;

struct Input {
  Arch arch;
  Registers registers;
  std::string_view stack;       // from the stack pointer up
  perfdata::Words kernel_walk;  // the user part of the kernel's frame-pointer chain, which needs no window
  // The bits that the process's addresses use. On AArch64, pointer authentication signs the others.
  uint64_t address_mask = UINT64_MAX;
  // Above 0, another unwinder has done this many frames, and the pc is the return address that it found next.
  size_t frames_done = 0;
  RuntimeStepper* runtime = nullptr;  // its addresses take no rules
};

// Appends the sampled address, then an address inside each call instruction, as perf does for dwarf stacks. A stack
// from which a caller may be missing never counts as whole, however far it goes.
perfdata::StackEnd unwind_stack(const Input& input, RuleSource& rules, std::vector<uint64_t>& addresses);

}  // namespace sonde::unwind
