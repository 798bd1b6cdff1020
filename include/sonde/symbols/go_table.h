// Go's own table of functions (.gopclntab), in the layouts from Go 1.16 on. The runtime needs it, so stripping leaves
// it in. It is read in place, by any thread, and nothing in it is trusted.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "sonde/symbols/debug_info.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::symbols {

class SymbolIndex;

class GoTable {
 public:
  struct Function {
    uint64_t start = 0, end = 0;
    std::string_view name;
    bool is_outermost = false;    // where stacks begin
    bool switches_stack = false;  // its frame's size says nothing of where its caller is
    // Offsets of its tables of values by address; 0 for none.
    uint32_t frame_sizes = 0, files = 0, lines = 0, inlined_indices = 0;
    uint32_t first_file = 0;
    uint64_t inlined_calls = 0;  // the address of their list; 0 for none
  };

  // Null unless this is a Go program with a table that we can read. The file must outlive it.
  static std::unique_ptr<GoTable> of(const ElfFile& file);

  size_t size() const { return count_; }
  uint64_t start_of(size_t index) const;
  Function at(size_t index) const;
  std::optional<Function> function_at(uint64_t address) const;
  // The bytes between the stack pointer and where it was at the function's entry.
  std::optional<int32_t> frame_size(const Function& function, uint64_t address) const;
  SourceLocation location(const Function& function, uint64_t address) const;
  // Innermost first.
  std::vector<InlinedCall> inlined_calls(const Function& function, uint64_t address) const;

 private:
  enum class Version { k116, k118, k120 };

  explicit GoTable(const ElfFile& file) : file_(file) {}
  bool read_header(std::string_view table);
  void find_module(std::string_view table);
  uint64_t number_at(std::string_view bytes, uint64_t offset, size_t size) const;
  size_t index_field_size() const { return version_ == Version::k116 ? word_size_ : sizeof(uint32_t); }
  std::optional<int32_t> value_at(uint32_t table, const Function& function, uint64_t address) const;

  const ElfFile& file_;
  Version version_ = Version::k116;
  uint8_t instruction_size_ = 1, word_size_ = 0;
  size_t count_ = 0;
  uint64_t text_start_ = 0, function_data_start_ = 0;
  std::string_view names_, units_, file_names_, values_, functions_;
};

// The table must outlive both.
void add_go_symbols(const GoTable& table, SymbolIndex& index);
// It goes before DWARF, in which Go gets the lines of some inlined calls wrong. That is loaded only for C code.
using DebugInfoLoader = std::function<std::unique_ptr<DebugInfo>()>;
std::unique_ptr<DebugInfo> go_debug_info(const GoTable& table, DebugInfoLoader load_rest);

}  // namespace sonde::symbols
