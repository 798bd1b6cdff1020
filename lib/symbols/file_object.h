// A program, a library or the vdso. A file lends its names only if it is the one that was recorded.
#pragma once

#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

class FileObject : public Object {
 public:
  // `map` is the first mapping of it.
  FileObject(const SearchContext& context, const perfdata::MapRecord& map, const std::string& path,
             std::string build_id);

  std::optional<uint64_t> address_of(uint64_t offset) override;
  ElfFile* elf() override;
  ElfFile* debug_file() override;
  std::vector<SourceFile> source_files() override;

 protected:
  void load_symbols(SymbolTable& table) override;

 private:
  Result<std::unique_ptr<ElfFile>> find_binary();
  Result<std::unique_ptr<ElfFile>> find_vdso();
  Result<std::unique_ptr<ElfFile>> open_recorded_path();
  std::unique_ptr<ElfFile> download(bool debug_info, std::string_view build_id);
  ElfFile* separate_debug_file();
  const perfdata::EmbeddedObject* embedded() const;

  const SearchContext& context_;
  int32_t pid_;
  uint64_t inode_, start_, end_, start_offset_;
  std::optional<std::unique_ptr<ElfFile>> binary_, debug_;
  std::unique_ptr<ElfFile> mini_debug_;
  std::string download_failure_;
};

// The file given with --elf, for recordings without mappings: sampled addresses are its own.
class BareElfObject : public FileObject {
 public:
  using FileObject::FileObject;
  std::optional<uint64_t> address_of(uint64_t offset) override { return offset; }
};

// Whether the recording was made under the kernel release and architecture that run here, as far as it says.
bool recorded_on_a_machine_like_this(const SearchContext& context);

}  // namespace sonde::symbols
