// Source lines and inlined calls from DWARF. Only the compilation units that are asked about get parsed.
// Any thread may ask; those that ask about one file take turns. The texts live as long as the DebugInfo.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::symbols {

class ElfFile;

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
  // `file` must outlive this.
  explicit DebugInfo(const ElfFile& file);
  ~DebugInfo();

  SourceLocation location(uint64_t address) const;
  // Innermost first.
  std::vector<InlinedCall> inlined_calls(uint64_t address) const;

 private:
  class Index;

  const ElfFile& file_;
  std::unique_ptr<Index> index_;  // guarded by the file's libdw lock
};

}  // namespace sonde::symbols
