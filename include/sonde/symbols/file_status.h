// What tells one file from another, and one version of a file from the next, without reading it.
#pragma once

#include <cstdint>
#include <string>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde::symbols {

struct FileStatus {
  static Result<FileStatus> of(int fd);

  uint64_t device = 0, inode = 0;
  uint32_t generation = 0;                  // counts the reuses of an inode's number; 0 where unknown
  int64_t modified_at = 0, changed_at = 0;  // nanoseconds since 1970
  uint64_t size = 0;
  bool deleted = false;
};

// For paths that come from recordings: opening a device or a FIFO can block or have effects.
Result<UniqueFd> open_regular_file(const std::string& path);
// The same for a path where another user may put something at any moment: what is checked is what is opened. Empty
// where there is no regular file. `flags` are added to those of openat().
UniqueFd open_if_regular(int folder, const std::string& path, int flags = 0);
Result<FileStatus> regular_file_status(const std::string& path);

}  // namespace sonde::symbols
