// Which file a map record without a build id means.
//
// The kernel gives a device, an inode and the inode's generation. Those stay the same when a file is overwritten in
// place, so sonde's recorder puts the file's change time where the generation was: see map_identifier.h.
#pragma once

#include <cstdint>
#include <string>

#include "sonde/perfdata/records.h"
#include "sonde/symbols/file_status.h"

namespace sonde::symbols {

struct FileIdentity {
  // The change time of a file that was already gone or overwritten when the recorder looked. No file has it.
  static constexpr int64_t kLost = 1;

  static FileIdentity of(const perfdata::MapRecord& map);
  // The generation field that carries a change time.
  static uint64_t field_for(int64_t changed_at);

  bool is_inode_of(const FileStatus& file) const;
  // Also compares the change time, where there is one.
  bool matches(const FileStatus& file) const;
  // Stands in for a build id, in the build-id cache and in a bundle.
  std::string cache_key() const;

  bool operator==(const FileIdentity&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const FileIdentity& file) {
    return Hash::combine(std::move(hash), file.device, file.inode, file.generation, file.changed_at);
  }

  // 0 where unknown.
  uint64_t device = 0, inode = 0;
  uint32_t generation = 0;
  int64_t changed_at = 0;  // nanoseconds since 1970
};

}  // namespace sonde::symbols
