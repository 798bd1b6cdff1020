#include "go_rules.h"

#include <algorithm>

namespace sonde::symbols {
namespace {

// After mcall, the goroutine that made it may be running elsewhere. The others lack their flags before Go 1.17.
constexpr std::string_view kGoRoots[] = {"runtime.mcall", "runtime.goexit", "runtime.mstart", "runtime.rt0_go"};
constexpr std::string_view kGoSwitches[] = {"runtime.systemstack", "runtime.asmcgocall", "runtime.morestack",
                                            "runtime.nanotime1", "runtime.walltime1"};
// A signal handler makes it look as if the interrupted instruction had called these.
constexpr std::string_view kGoInjected[] = {"runtime.asyncPreempt", "runtime.sigpanic"};

}  // namespace

std::optional<unwind::Rule> go_rule(const GoTable& table, unwind::Arch arch, uint64_t address) {
  using unwind::Rule;
  const std::optional<GoTable::Function> function = table.function_at(address);
  if (!function) return std::nullopt;
  if (function->is_outermost || std::ranges::count(kGoRoots, function->name)) return Rule{Rule::Kind::kRoot};
  const std::optional<int32_t> size = table.frame_size(*function, address);
  if (!size || *size > INT32_MAX - unwind::kWordSize) return std::nullopt;

  const bool switches = function->switches_stack || std::ranges::count(kGoSwitches, function->name);
  Rule rule = unwind::frameless_rule(arch, switches ? Rule::Kind::kSwitchesStack : Rule::Kind::kGo, *size);
  if (arch == unwind::Arch::kAArch64 && *size > 0)
    rule.return_address = {unwind::Recipe::Kind::kStoredAt, unwind::Recipe::kCfa, -*size};
  // Go preserves no register but the frame pointer.
  rule.saved.fill(Rule::kLost);
  rule.saved[unwind::kFramePointerIndex] = Rule::kUnchanged;
  rule.interrupts = std::ranges::count(kGoInjected, function->name) > 0;
  rule.to_function = static_cast<int32_t>(function->start - address);
  return rule;
}

}  // namespace sonde::symbols
