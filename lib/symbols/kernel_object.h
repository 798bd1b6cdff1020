// The kernel and its modules, named from kallsyms or from a vmlinux file.
#pragma once

#include <future>
#include <mutex>

#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

// The text of kallsyms, which the kernel and all its modules share.
class KernelImage {
 public:
  struct Kallsyms {
    Mapping mapping;
    std::string owned;
    std::string_view text;
    Error problem;
    uint64_t shift = 0;
    bool may_be_stale = false;
    bool guessed = false;
  };

  explicit KernelImage(const SearchContext& context) : context_(context) {}

  // What the kernel's own mapping says: where a symbol such as _text was. Boots move it.
  void set_anchor(std::string_view symbol, uint64_t address, std::string build_id);
  // Starts reading on another thread.
  void prefetch();
  const SymbolTable& symbols();
  const Kallsyms& kallsyms();
  std::string_view module_kallsyms();
  // Added to a sampled address, gives the address in `table`.
  std::optional<uint64_t> shift_into(const SymbolTable& table) const;
  const std::string& build_id() const { return build_id_; }
  const SearchContext& context() const { return context_; }

 private:
  void load();

  const SearchContext& context_;
  std::string anchor_symbol_, build_id_;
  uint64_t anchor_address_ = 0;
  bool anchored_ = false;
  bool like_this_machine_ = false, release_unknown_ = false;
  std::once_flag loaded_, reread_;
  std::string current_text_;
  Kallsyms kallsyms_;
  SymbolTable symbols_;
  std::future<void> prefetch_;  // last, so that it ends before the rest is destroyed
};

class KernelObject : public Object {
 public:
  // `name` is "[kernel.kallsyms]" or "[kernel.vmlinux]", or a module's "[ext4]".
  KernelObject(KernelImage& image, const perfdata::MapRecord& map, std::string path, const std::string& name,
               std::string build_id);

  std::optional<uint64_t> address_of(uint64_t offset) override;
  const SymbolTable& symbols() override;
  ElfFile* elf() override;
  ElfFile* debug_file() override { return elf(); }
  std::vector<SourceFile> source_files() override;

 protected:
  void load_symbols(SymbolTable& table) override;

 private:
  bool uses_kallsyms();
  void load_module_symbols(SymbolTable& table);

  KernelImage& image_;
  bool vmlinux_refused_ = false;
  uint64_t start_, end_;
  std::optional<uint64_t> shift_;
  std::optional<std::unique_ptr<ElfFile>> vmlinux_;
};

}  // namespace sonde::symbols
