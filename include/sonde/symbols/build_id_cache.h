// Keeps sampled objects by build id, laid out as perf's ~/.debug, so that recordings outlive rebuilds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <optional>
#include <vector>
#include "sonde/base/result.h"

namespace sonde::symbols {

// The first byte of an id names a folder, and the rest an entry in it.
constexpr size_t kShortestCachedId = 2;

// PERF_BUILDID_DIR, else ~/.debug, else "".
std::string default_cache_directory();
// ".build-id/ab/cdef...", which leads to the folder of that id's files.
std::string build_id_link(std::string_view build_id);

class BuildIdCache {
 public:
  // The limit comes from SONDE_CACHE_SIZE, and is 2 GB otherwise.
  static Result<BuildIdCache> open(std::string directory);

  // Also marks the entry as used.
  bool contains(std::string_view build_id, std::string_view role) const;
  // `path` is the object's recorded path, and `role` the file's name in the entry: "elf", "vdso", "kallsyms", "map".
  Status add_bytes(std::string_view build_id, std::string_view path, std::string_view role, std::string_view content);
  Status add_file(std::string_view build_id, std::string_view path, std::string_view role, int fd);
  // Removes the least recently used entries that sonde added, down to the limit. perf's own are left alone.
  Status trim();
  // The same, whether or not it has grown, and down to `bytes` if that is given.
  Status prune(std::optional<uint64_t> bytes);

  struct Listed {
    std::string hex_id, path;
  };
  // perf's too.
  Result<std::vector<Listed>> list() const;
  Status remove(const std::string& hex_id);

 private:
  BuildIdCache(std::string directory, uint64_t limit) : directory_(std::move(directory)), limit_(limit) {}
  Result<std::string> make_entry(std::string_view build_id, std::string_view path);

  std::string directory_;
  uint64_t limit_;
  bool grew_ = false;
};

}  // namespace sonde::symbols
