// Source lines and inlined calls from DWARF. Only the compilation units that are asked about get parsed.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct Dwarf;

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
  // `dwarf` must outlive this.
  explicit DebugInfo(Dwarf* dwarf);
  ~DebugInfo();

  SourceLocation location(uint64_t address);
  // Innermost first.
  std::vector<InlinedCall> inlined_calls(uint64_t address);

 private:
  class Index;
  std::unique_ptr<Index> index_;
};

}  // namespace sonde::symbols
