// The one way to write an output. It is opened before the work starts, so that a bad path fails at once, but what had
// the name gives way only at commit(). Until then, a run that fails leaves everything as it was.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/base/file.h"
#include "sonde/base/result.h"
#include "sonde/base/temporary.h"

namespace sonde {

// Standard output ("-"), a pipe or a device: something to write to, but never to rename.
bool is_stream(const std::string& path);
// Whether both paths lead to one regular file.
bool is_same_file(const std::string& first, const std::string& second);

class ReplacedFile {
 public:
  // What commit() does with a file that had the name. A stream is simply written to.
  enum class Previous {
    kOverwrite,  // emptied, and written in place: its links, owner and mode stay
    kAppend,     // written in place, after what it holds
    kReplace,    // replaced in one step, so that readers never see half of the new one
    kKeepAsOld,  // the same, once it has been renamed to NAME.old; an empty one is not kept
  };

  static Result<ReplacedFile> open(const std::string& path, Previous previous = Previous::kOverwrite,
                                   mode_t mode = 0666);
  ReplacedFile(ReplacedFile&&) noexcept = default;
  // Removes a file that open() created and that was never committed.
  ~ReplacedFile();

  const std::string& path() const { return path_; }
  // The path, or "standard output".
  std::string name() const;
  // Commit before writing to a file in place. The others may be written before and after.
  int fd() const { return fd_.get(); }
  // For a writer that owns its descriptor.
  Result<UniqueFd> duplicate_fd() const;

  // Only the first call does anything.
  Status commit() { return commit_as(path_); }
  // For kReplace and kKeepAsOld, where the name, in the same folder, is known only at the end.
  Status commit_as(const std::string& path);
  // Unbuffered. It commits a file that is written in place.
  Status write(std::string_view bytes);
  // 0 for a pipe or a device.
  uint64_t size() const;

 private:
  ReplacedFile(std::string path, Previous previous) : path_(std::move(path)), previous_(previous) {}
  Status open_in_place(mode_t mode);
  Status open_beside(mode_t mode);

  std::string path_;
  Previous previous_;
  UniqueFd fd_;
  std::optional<TemporaryFile> beside_;  // empty for a file that is written in place
  bool created_ = false;
  bool committed_ = false;
};

// Opens, writes and commits.
Status replace_file(const std::string& path, std::string_view bytes, ReplacedFile::Previous previous,
                    mode_t mode = 0666);

}  // namespace sonde
