// Go's table as symbols and as debug information.
#include <atomic>

#include "sonde/symbols/go_table.h"
#include "sonde/symbols/lazy.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {
namespace {

class GoDebugInfo final : public DebugInfo {
 public:
  GoDebugInfo(const GoTable& table, DebugInfoLoader load_rest) : table_(table), load_rest_(std::move(load_rest)) {}

  SourceLocation location(uint64_t address) const override {
    const std::optional<GoTable::Function> function = table_.function_at(address);
    if (function && function->lines != 0) return table_.location(*function, address);
    return rest() ? rest()->location(address) : SourceLocation{};
  }

  std::vector<InlinedCall> inlined_calls(uint64_t address) const override {
    const std::optional<GoTable::Function> function = table_.function_at(address);
    if (function && function->lines != 0 && (function->inlined_indices == 0 || function->inlined_calls != 0))
      return table_.inlined_calls(*function, address);
    return rest() ? rest()->inlined_calls(address) : std::vector<InlinedCall>();
  }

  std::vector<Error> problems() const override {
    return needed_rest_ && rest() ? rest()->problems() : std::vector<Error>();
  }

  std::vector<SourceFile> source_files() const override {
    return needed_rest_ && rest() ? rest()->source_files() : std::vector<SourceFile>();
  }

  bool has_changed() const override {
    const std::unique_ptr<DebugInfo>* loaded = rest_.if_made();
    return loaded && *loaded && (*loaded)->has_changed();
  }

 private:
  const DebugInfo* rest() const {
    needed_rest_ = true;
    return rest_.get(load_rest_).get();
  }

  const GoTable& table_;
  DebugInfoLoader load_rest_;
  Lazy<std::unique_ptr<DebugInfo>> rest_;
  mutable std::atomic<bool> needed_rest_ = false;
};

}  // namespace

void add_go_symbols(const GoTable& table, SymbolIndex& index) {
  const SymbolIndex::SourceId source = index.add_source([&table](uint32_t number) {
    const GoTable::Function function = table.at(number);
    return Symbol{function.start, function.end - function.start, function.name};
  });
  index.reserve(table.size());
  for (size_t number = 0; number < table.size(); ++number) index.add(table.start_of(number), source, number);
}

std::unique_ptr<DebugInfo> go_debug_info(const GoTable& table, DebugInfoLoader load_rest) {
  return std::make_unique<GoDebugInfo>(table, std::move(load_rest));
}

}  // namespace sonde::symbols
