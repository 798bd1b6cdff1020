#include "guarded_answers.h"

namespace sonde::symbols {

const Symbol* GuardedSymbols::copy_of(const Symbol* symbol) const {
  if (!symbol) return nullptr;
  const std::lock_guard lock(mutex_);
  if (const auto known = copies_.find(symbol); known != copies_.end()) return &known->second.symbol;
  std::string name(symbol->name);
  if (object_.has_changed()) return nullptr;
  Copy& copy = copies_[symbol];
  copy = {*symbol, std::move(name)};
  copy.symbol.name = copy.name;
  return &copy.symbol;
}

std::string_view GuardedDebugInfo::keep(std::string_view text) const {
  return *texts_.emplace(std::string(text)).first;
}

// libdw trusts what it has parsed, so it is not let near a file that is known to have changed.
SourceLocation GuardedDebugInfo::location(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = locations_.find(address); known != locations_.end()) return known->second;
  if (object_.has_changed()) return {};
  SourceLocation found = info_.location(address);
  found.file = keep(found.file);
  if (object_.has_changed()) return {};
  locations_.emplace(address, found);
  return found;
}

std::vector<InlinedCall> GuardedDebugInfo::inlined_calls(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = calls_.find(address); known != calls_.end()) return known->second;
  if (object_.has_changed()) return {};
  std::vector<InlinedCall> found = info_.inlined_calls(address);
  for (InlinedCall& call : found) {
    call.function = keep(call.function);
    call.call_site.file = keep(call.call_site.file);
  }
  if (object_.has_changed()) return {};
  calls_.emplace(address, found);
  return found;
}

}  // namespace sonde::symbols
