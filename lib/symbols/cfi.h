// Reduces DWARF call-frame information to the unwinder's rules.
#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "sonde/unwind/expression.h"

struct Dwarf_CFI_s;

namespace sonde::symbols {

// Owns what rules point to, each once. Any thread may use it.
class ExpressionStore {
 public:
  const unwind::Expressions* keep(unwind::Expressions expressions) {
    const std::lock_guard lock(mutex_);
    return &*kept_.insert(std::move(expressions)).first;
  }

 private:
  std::mutex mutex_;
  std::set<unwind::Expressions> kept_;
};

// None where `cfi` is null or does not cover the address. The rule holds up to `end`.
std::optional<unwind::Rule> rule_from_cfi(Dwarf_CFI_s* cfi, unwind::Arch arch, uint64_t address, ExpressionStore& store,
                                          uint64_t* end = nullptr);

}  // namespace sonde::symbols
