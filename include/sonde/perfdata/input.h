// The bytes behind a path, whether it is a file, a pipe, or either compressed with gzip or zstd.
#pragma once

#include <string>
#include <string_view>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde::perfdata {

struct Input {
  std::string name;
  Mapping mapping;
  std::string_view bytes;  // all of it, unless `stream` is open
  // Only a pipe-mode recording is read as it comes. Anything else from a pipe goes to a temporary file first.
  UniqueFd stream;
  std::string stream_head;
  bool compression_cut_short = false;
  int64_t modified_at = 0;  // nanoseconds since 1970; 0 for a pipe
};

// "-" is standard input.
Result<Input> open_input(const std::string& path);

// Fails once `expanded` bytes out of `compressed` are past the limit.
Status check_expansion(uint64_t compressed, uint64_t expanded, uint64_t offset);

// What a file that starts with `head` appears to be, such as "an ELF program or library", and what to do with it.
Error not_a_recording(const std::string& name, std::string_view head);

}  // namespace sonde::perfdata
