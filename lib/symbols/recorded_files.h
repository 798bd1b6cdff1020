// Works out which build a map record means, from the record and from the recording's list of build ids.
//
// sonde's own records have a build id or a change time. perf's and those of sonde 0.1.0 may have only an inode, and the
// list goes by path alone. On the machine that made the recording, the file now at the path tells such builds apart.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "file_identity.h"
#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

constexpr std::string_view kKernelName = "[kernel.kallsyms]";

// At most one of the two is set. With neither, the path is all that there is to go by.
struct RecordedFile {
  std::string build_id;
  FileIdentity identity;
};

class RecordedFiles {
 public:
  RecordedFiles(const perfdata::Metadata& metadata, const SearchOptions& options)
      : metadata_(metadata), options_(options) {}

  // `path` is the map's, without its mark of deletion.
  RecordedFile file_of(const perfdata::MapRecord& map, std::string_view path);
  // The record's own, else the first that is listed for the path, else "".
  std::string build_id_of(const perfdata::MapRecord& map, std::string_view path);
  // perf lists the kernel under the path of its vmlinux, where it found one.
  bool lists_vmlinux();
  void forget_present_files() { present_.clear(); }

 private:
  struct Listed {
    std::string build_id;
    bool deleted;
  };
  // What is at a path now. Zeros where nothing is, or where the recording is from elsewhere.
  struct Present {
    FileStatus status;
    std::string build_id;
  };

  void take_new_entries();
  std::vector<std::string_view> listed_ids(std::string_view path, bool deleted);
  const Present& present_at(std::string_view path);

  const perfdata::Metadata& metadata_;
  const SearchOptions& options_;
  absl::flat_hash_map<std::string, std::vector<Listed>> listed_;
  absl::flat_hash_map<std::string, Present> present_;
  size_t entries_taken_ = 0;
  bool lists_vmlinux_ = false;
};

}  // namespace sonde::symbols
