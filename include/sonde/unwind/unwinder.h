// Registers, stack bytes and rules in; return addresses out. No I/O happens here.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "sonde/perfdata/records.h"
#include "sonde/unwind/rule.h"

namespace sonde::unwind {

// From a recording's arch feature; none for machines that we cannot unwind.
std::optional<Arch> arch_named(std::string_view name);
std::optional<Arch> host_arch();
// The attr.sample_regs_user that unwinding needs.
uint64_t register_mask(Arch arch);

struct Registers {
  // None where the sample has no 64-bit user registers.
  static std::optional<Registers> from_sample(Arch arch, uint64_t mask, const perfdata::Sample& sample);

  uint64_t pc = 0;
  uint64_t known = 0;  // a bit per register
  std::array<uint64_t, kRegisterCount> values{};
};

class RuleSource {
 public:
  // The result is valid until the next call.
  virtual const Rule& rule_at(uint64_t address) = 0;

 protected:
  ~RuleSource() = default;
};

struct Input {
  Arch arch;
  Registers registers;
  std::string_view stack;       // from the stack pointer up
  perfdata::Words kernel_walk;  // the user part of the kernel's frame-pointer chain, which needs no window
  size_t depth_limit = 1024;
};

// Appends the sampled address, then an address inside each call instruction, as perf does for dwarf stacks.
perfdata::StackEnd unwind_stack(const Input& input, RuleSource& rules, std::vector<uint64_t>& addresses);

}  // namespace sonde::unwind
