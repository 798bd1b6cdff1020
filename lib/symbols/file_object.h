// A program, a library or the vdso. A file lends its names only if it is the one that was recorded.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "file_search.h"
#include "recorded_files.h"
#include "search_context.h"

namespace sonde::symbols {

class FileObject : public Object {
 public:
  // `map` is the first mapping of it.
  FileObject(SearchContext context, const perfdata::MapRecord& map, const std::string& path, const RecordedFile& file);

  // A file that is deleted, or in a container, can be reached only through a process that still has it.
  void note_mapping(const perfdata::MapRecord& map);

  // Unmaps the pages of its files that have been read since the last call. What was wanted of them has been copied, and
  // the rest would count as our memory, once for each store, for as long as the program runs.
  void release_pages() const;

  std::optional<uint64_t> address_of(uint64_t offset) const override;
  const ElfFile* elf() const override { return binary().file.get(); }
  const ElfFile* debug_file() const override;
  bool has_changed() const override;
  std::vector<SourceFile> source_files() const override;

 protected:
  Error load_symbols(SymbolIndex& index) const override;
  std::unique_ptr<DebugInfo> load_debug_info() const override;
  SearchOptions search_options() const override { return options(); }

 private:
  using Opened = Result<std::unique_ptr<ElfFile>>;
  struct Search {
    std::unique_ptr<ElfFile> file;
    Error failure;                 // where there is no file
    std::optional<Error> refusal;  // of a debug file that is there, but will not do
  };
  struct Place {
    int32_t pid;
    uint64_t start, end;
  };

  const SearchOptions& options() const { return *context_.options; }
  const perfdata::EmbeddedObject* embedded() const;
  const Search& binary() const;
  const Search& separate_debug_file() const;
  Opened find_binary() const;
  Opened find_vdso() const;
  Opened open_recorded_path() const;
  Status check_recorded_path(const ElfFile& file) const;
  bool is_recorded_file(const ElfFile& file) const;
  std::unique_ptr<ElfFile> find_through_processes() const;
  Opened download(Artifact artifact, std::string_view id) const;

  SearchContext context_;
  FileIdentity identity_;
  bool has_inode_;
  uint64_t first_offset_;
  Place first_place_;
  mutable std::mutex latest_mutex_;
  Place latest_place_;
  Lazy<Search> binary_, debug_;
  mutable std::atomic<bool> was_used_ = false;  // since release_pages()
  Lazy<std::unique_ptr<ElfFile>> mini_debug_;
};

// The file given with --elf, for recordings without mappings: sampled addresses are its own.
class BareElfObject : public FileObject {
 public:
  using FileObject::FileObject;
  std::optional<uint64_t> address_of(uint64_t offset) const override { return offset; }
};

}  // namespace sonde::symbols
