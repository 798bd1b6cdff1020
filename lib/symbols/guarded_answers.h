// An object's names and lines for a run that goes on when its files are overwritten (base/file_watch.h).
//
// Each answer is copied out of the file, which is then checked. So those given before a change stay as they were, and
// after it there are no new ones.
#pragma once

#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <mutex>
#include <string>

#include "sonde/symbols/object.h"

namespace sonde::symbols {

class GuardedSymbols final : public SymbolTable {
 public:
  GuardedSymbols(const Object& object, const SymbolTable& table) : object_(object), table_(table) {}

  const Symbol* find(uint64_t address) const override { return copy_of(table_.find(address)); }
  const Symbol* at_or_before(uint64_t address) const override { return copy_of(table_.at_or_before(address)); }

 private:
  struct Copy {
    Symbol symbol;
    std::string name;
  };

  const Symbol* copy_of(const Symbol* symbol) const;

  const Object& object_;
  const SymbolTable& table_;
  mutable std::mutex mutex_;
  mutable absl::node_hash_map<const Symbol*, Copy> copies_;
};

class GuardedDebugInfo final : public DebugInfo {
 public:
  GuardedDebugInfo(const Object& object, const DebugInfo& info) : object_(object), info_(info) {}

  SourceLocation location(uint64_t address) const override;
  std::vector<InlinedCall> inlined_calls(uint64_t address) const override;
  std::vector<Error> problems() const override { return info_.problems(); }
  std::vector<SourceFile> source_files() const override { return info_.source_files(); }
  bool has_changed() const override { return info_.has_changed(); }

 private:
  std::string_view keep(std::string_view text) const;

  const Object& object_;
  const DebugInfo& info_;
  mutable std::mutex mutex_;
  mutable absl::node_hash_set<std::string> texts_;
  mutable absl::node_hash_map<uint64_t, SourceLocation> locations_;
  mutable absl::node_hash_map<uint64_t, std::vector<InlinedCall>> calls_;
};

}  // namespace sonde::symbols
