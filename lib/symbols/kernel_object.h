// The kernel and its modules, named from kallsyms, from a vmlinux file, or from the recording itself.
#pragma once

#include "kernel_image.h"
#include "search_context.h"

namespace sonde::symbols {

class KernelObject : public Object {
 public:
  // `name` is "[kernel.kallsyms]" or "[kernel.vmlinux]".
  KernelObject(std::shared_ptr<const KernelImage> image, SearchContext context, std::string path, std::string name,
               std::string build_id);

  std::optional<uint64_t> address_of(uint64_t offset) const override { return offset + names().shift; }
  const SymbolTable& symbols() const override { return *names().symbols; }
  const Error& problem() const override { return names().problem; }
  const ElfFile* elf() const override;
  const ElfFile* debug_file() const override { return elf(); }
  std::vector<SourceFile> source_files() const override;

 private:
  struct KernelNames {
    const SymbolIndex* symbols;  // `own`, or the image's
    uint64_t shift;
    Error problem;
    std::unique_ptr<SymbolIndex> own;
  };

  const KernelNames& names() const;
  KernelNames load_names() const;

  std::shared_ptr<const KernelImage> image_;
  SearchContext context_;
  Lazy<std::unique_ptr<ElfFile>> vmlinux_;
  Lazy<KernelNames> names_;
};

class ModuleObject : public Object {
 public:
  ModuleObject(std::shared_ptr<const KernelImage> image, SearchContext context, const perfdata::MapRecord& map,
               const std::string& path, std::string build_id);

  std::vector<SourceFile> source_files() const override;

 protected:
  Error load_symbols(SymbolIndex& index) const override;

 private:
  bool is_where_it_was() const;
  bool is_rebuilt() const;

  std::shared_ptr<const KernelImage> image_;
  SearchContext context_;
  uint64_t start_, end_;
};

}  // namespace sonde::symbols
