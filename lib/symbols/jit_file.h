// A perf map or a jitdump that its JIT may still be writing. Each look at it reads only what is new.
//
// It is read, not mapped, since it may be cut short at any moment, and it is not held open, since there may be
// thousands. One that has been written anew, as by another process with the same id, is read again from its start.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sonde/base/result.h"
#include "sonde/symbols/file_status.h"
#include "sonde/symbols/jit_formats.h"

namespace sonde::symbols {

class JitFile {
 public:
  enum class Format { kPerfMap, kJitdump };

  JitFile(Format format, std::string path) : format_(format), path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  // Appends the functions that have been written since the last call; on failure, those that it could read. Unless the
  // file `may_grow`, a map's last line counts even without its newline.
  Status read_new(bool may_grow, std::vector<JitFunction>& functions);
  // Empty where the file has gone, or has been written anew.
  std::string read_part(JitdumpParts::Extent extent) const;

 private:
  struct Progress {
    FileStatus file;        // at the last look
    uint64_t position = 0;  // how much has been read
    std::string last_read;  // the few bytes before that
    std::string unparsed;   // a line or a record that is not whole yet
    JitdumpParser jitdump;
  };

  bool continues(int fd, const FileStatus& now) const;
  void parse_whole_entries(std::vector<JitFunction>& functions);

  Format format_;
  std::string path_;
  Progress progress_;
};

}  // namespace sonde::symbols
