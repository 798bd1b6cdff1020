// Where a tracing command writes. It is opened before anything is traced, so that a bad path fails at once, but an
// earlier file is emptied only when there is something to replace it with.
#pragma once

#include <string>

#include "sonde/base/file.h"

namespace sonde::cmd {

class TraceFile {
 public:
  // "-" is standard output.
  static Result<TraceFile> open(const std::string& path);
  TraceFile(TraceFile&&) noexcept = default;
  // Removes a file that we created and never began.
  ~TraceFile();

  const std::string& path() const { return path_; }
  int fd() const { return fd_.get(); }
  // Empties the file, the first time.
  Status begin();
  Status write(std::string_view bytes);
  uint64_t size() const;

 private:
  TraceFile() = default;

  std::string path_;
  UniqueFd fd_;
  bool created_ = false, begun_ = false;
};

}  // namespace sonde::cmd
