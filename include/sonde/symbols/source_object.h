// A source file of Python, Java or the like, with the functions that a recording has named in it. An offset in it is a
// function and a line.
#pragma once

#include <deque>
#include <shared_mutex>
#include <string>

#include "sonde/symbols/object.h"

namespace sonde::symbols {

class SourceObject final : public Object, private SymbolTable {
 public:
  SourceObject(const std::string& path, bool is_interpreted);

  // Returns its offset, to which the number of a line may be added.
  uint64_t add_function(std::string_view name);

  const SymbolTable& symbols() const override { return *this; }
  const Error& problem() const override { return no_such_function_; }
  uint64_t shown_offset(uint64_t /*offset*/) const override { return 0; }

 private:
  struct Function {
    std::string name;
    Symbol symbol;
  };

  const Symbol* find(uint64_t offset) const override;
  std::unique_ptr<DebugInfo> load_debug_info() const override;

  const Error no_such_function_{"the recording does not name them"};
  mutable std::shared_mutex mutex_;
  std::deque<Function> functions_;
};

}  // namespace sonde::symbols
