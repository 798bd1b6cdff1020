// A program, library, kernel, module or JIT that a recording refers to. Nothing is read until it is needed.
//
// Any thread may call any method at any time. The first to need a part loads it while others that need the same part
// wait; after that, a file's or a kernel's answers take no lock. An object is always held by a shared_ptr, and needs
// neither its store nor the recording. All that it hands out is valid for as long as the object.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"
#include "sonde/symbols/debug_info.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/lazy.h"
#include "sonde/symbols/source_file.h"
#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {

class FrameRules;
class FunctionBounds;
class GoTable;
class SymbolIndex;
struct SearchOptions;

// The last two are source files: see source_object.h.
enum class ObjectKind { kUnknown, kFile, kVdso, kJit, kKernel, kModule, kInterpretedSource, kJitSource };

// For formats that have a place for a frame's object but none for its kind, as in "[interpreted]/app/main.py". They
// have no space, at which parsers of `perf script` would stop, and no colon, for which pprof would drop the name as a
// URL.
constexpr std::string_view kInterpretedPrefix = "[interpreted]", kJitPrefix = "[jit]";

struct MachineCode {
  std::string bytes;     // empty where they are not at hand
  uint64_t address = 0;  // at which they ran, as the object's symbols or its JIT give it
  uint16_t machine = 0;  // as in ELF
};

class Object : public std::enable_shared_from_this<Object> {
 public:
  Object(ObjectKind kind, std::string path, std::string name, std::string build_id);
  virtual ~Object();

  // Counts from 0 within its store, and is never given twice.
  uint64_t serial() const { return serial_; }
  ObjectKind kind() const { return kind_; }
  bool is_source() const { return kind_ == ObjectKind::kInterpretedSource || kind_ == ObjectKind::kJitSource; }
  const std::string& path() const { return path_; }          // as recorded
  const std::string& name() const { return name_; }          // as perf shows it: "libc.so.6", "[ext4]"
  const std::string& build_id() const { return build_id_; }  // as recorded: raw bytes, or ""

  // What such formats put before its path or name: "" but for a source file.
  std::string_view kind_prefix() const {
    if (!is_source()) return "";
    return kind_ == ObjectKind::kInterpretedSource ? kInterpretedPrefix : kJitPrefix;
  }

  // An "offset" is the place in the object of a sampled address: a file offset for files, the address itself otherwise.
  // This gives the address that the symbols and DWARF use for it.
  virtual std::optional<uint64_t> address_of(uint64_t offset) const { return offset; }
  // A JIT may reuse an address, so each of its functions has offsets of its own, and this finds the one that held the
  // address at that time. Times may come in any order. Only ObjectStore::refresh_growing() changes either answer.
  virtual uint64_t offset_at_time(uint64_t offset, uint64_t /*time*/) const { return offset; }
  // False where offset_at_time() is the same for all times.
  virtual bool changes_with_time() const { return false; }
  // The offset as it is printed, which for a JIT is the sampled address again.
  virtual uint64_t shown_offset(uint64_t offset) const { return offset; }

  // Whether a JIT has put a function within these addresses.
  virtual bool names_any(uint64_t /*start*/, uint64_t /*end*/) const { return false; }

  virtual const SymbolTable& symbols() const;
  virtual MachineCode code_of(const Symbol& symbol) const;
  // Why addresses in this object can lack a name, and what would fix it.
  virtual const Error& problem() const;
  // The file with the code, once checked against the recording. Null where there is none.
  virtual const ElfFile* elf() const { return nullptr; }
  // The file with the DWARF, which may be elf() itself. Null where there is none.
  virtual const ElfFile* debug_file() const { return nullptr; }
  // Null where there is none.
  DebugInfo* debug_info() const;
  // Null, too, where nothing has asked for it.
  const DebugInfo* debug_info_in_use() const;
  // Null without elf().
  const FunctionBounds* function_bounds() const;
  // Null unless elf() was written in Go.
  const GoTable* go_table() const;
  const FrameRules& frame_rules() const;
  // Whether a file of it that is open has been overwritten. It costs a system call: see base/file_watch.h.
  virtual bool has_changed() const { return false; }
  virtual std::vector<SourceFile> source_files() const { return {}; }

 protected:
  // Is called once, and returns the problem().
  virtual Error load_symbols(SymbolIndex& index) const;
  // Is called once. By default it reads the DWARF of debug_file().
  virtual std::unique_ptr<DebugInfo> load_debug_info() const;
  // Where to look for the other files that its DWARF refers to.
  virtual SearchOptions search_options() const;

 private:
  friend class ObjectStore;
  struct Names;

  const Names& names() const;
  bool needs_guard() const;

  uint64_t serial_ = 0;
  ObjectKind kind_;
  std::string path_, name_, build_id_;
  Lazy<std::unique_ptr<Names>> names_;
  Lazy<std::unique_ptr<DebugInfo>> debug_info_, guarded_debug_info_;
  Lazy<std::unique_ptr<FunctionBounds>> function_bounds_;
  Lazy<std::unique_ptr<GoTable>> go_table_;
  Lazy<std::unique_ptr<FrameRules>> frame_rules_;
};

}  // namespace sonde::symbols
