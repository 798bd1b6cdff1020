// A program, library, kernel, module or JIT that a recording refers to. Nothing is read until it is needed.
// Different objects may be used from different threads at once; one object may not.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/base/result.h"
#include "sonde/symbols/debug_info.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {

enum class ObjectKind { kUnknown, kFile, kVdso, kJit, kKernel, kModule };

// A file that an object's names came from, for bundling.
struct SourceFile {
  std::string role;  // its name in a build-id cache: "elf", "debug", "vdso", "kallsyms" or "map"
  std::string path;  // where it would be looked for if it had no build id
  std::string build_id;
  std::string_view content;
};

class Object {
 public:
  Object(ObjectKind kind, std::string path, std::string name, std::string build_id)
      : kind_(kind), path_(std::move(path)), name_(std::move(name)), build_id_(std::move(build_id)) {}
  virtual ~Object() = default;

  ObjectKind kind() const { return kind_; }
  const std::string& path() const { return path_; }          // as recorded
  const std::string& name() const { return name_; }          // as perf shows it: "libc.so.6", "[ext4]"
  const std::string& build_id() const { return build_id_; }  // as recorded: raw bytes, or ""

  // An "offset" is the place in the object of a sampled address: a file offset for files, the address itself otherwise.
  // This gives the address that the symbols and DWARF use for it.
  virtual std::optional<uint64_t> address_of(uint64_t offset) { return offset; }
  // A JIT may reuse an address. While that can still happen, what offset_at_time() gave must not be cached.
  virtual bool changes_with_time() { return false; }
  virtual uint64_t offset_at_time(uint64_t offset, uint64_t /*time*/) { return offset; }
  // The offset as it is printed, which for a JIT is the sampled address again.
  virtual uint64_t shown_offset(uint64_t offset) const { return offset; }

  virtual const SymbolTable& symbols();
  // The file with the code, once checked against the recording. Null where there is none.
  virtual ElfFile* elf() { return nullptr; }
  // The file with the DWARF, which may be elf() itself. Null where there is none.
  virtual ElfFile* debug_file() { return nullptr; }
  DebugInfo* debug_info();
  virtual std::vector<SourceFile> source_files() { return {}; }

  // Why addresses in this object can lack a name, and what would fix it.
  const Error& problem() const { return problem_; }

 protected:
  virtual void load_symbols(SymbolTable& /*table*/) {}

  Error problem_{"no mapping in the recording covers these addresses", ""};

 private:
  ObjectKind kind_;
  std::string path_, name_, build_id_;
  std::optional<SymbolTable> symbols_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
};

}  // namespace sonde::symbols
