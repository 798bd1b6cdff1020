// Source lines and inlined calls, from DWARF or from what a runtime keeps in its place.
// Any thread may ask. The texts live as long as the DebugInfo.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"
#include "sonde/symbols/source_file.h"

namespace sonde::symbols {

struct SourceLocation {
  std::string_view file;  // a full path where the compiler recorded one; empty where unknown
  uint32_t line = 0;
};

struct InlinedCall {
  std::string_view function;  // mangled where DWARF has that form
  SourceLocation call_site;
};

class DebugInfo {
 public:
  virtual ~DebugInfo() = default;

  virtual SourceLocation location(uint64_t address) const = 0;
  // Innermost first.
  virtual std::vector<InlinedCall> inlined_calls(uint64_t /*address*/) const { return {}; }
  // What could not be read, of all that the answers so far needed.
  virtual std::vector<Error> problems() const { return {}; }
  // The files that those answers needed, besides the object's own.
  virtual std::vector<SourceFile> source_files() const { return {}; }
  // Whether one of those has been overwritten.
  virtual bool has_changed() const { return false; }
};

}  // namespace sonde::symbols
