// The one way to write an output. It is opened before the work starts, so that a bad path fails at once, but it is
// written aside, and what had the name gives way only at commit(). Until then, a run that fails leaves everything as it
// was. One that writes for long commits after its first write, and goes on.
//
// The file is locked while it is open, and a file that is locked never gives way: the newcomer takes another name.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/file.h"
#include "sonde/base/result.h"
#include "sonde/base/temporary.h"

namespace sonde {

// Standard output ("-"), a pipe or a device: something to write to, but never to rename.
bool is_stream(const std::string& path);
// Whether both paths lead to one regular file.
bool is_same_file(const std::string& first, const std::string& second);
// Fails where another run has that file as its output.
Status refuse_if_being_written(const std::string& path);

class ReplacedFile {
 public:
  // What commit() does with a file that had the name. A stream is simply written to.
  enum class Previous {
    // It gets the new contents, so its links, owner and mode stay. A recording or a trace is kept as NAME.old instead.
    // open() refuses one that is being written.
    kOverwrite,
    kAppend,     // written in place, after what it holds. open() refuses a recording or a trace
    kReplace,    // replaced in one step, locked or not, so that readers never see half of the new one
    kKeepAsOld,  // renamed to NAME.old, unless it is empty
  };

  static Result<ReplacedFile> open(const std::string& path, Previous previous = Previous::kOverwrite,
                                   mode_t mode = 0666);
  // A file that was committed with kKeepAsOld and has been closed, so that it can be renamed.
  static ReplacedFile existing(const std::string& path);
  ReplacedFile(ReplacedFile&&) noexcept = default;
  ~ReplacedFile();

  // The one that it has, which need not be the one that was asked for.
  const std::string& path() const { return path_; }
  // The path, or "standard output".
  std::string name() const;
  // The number stays the same until finish().
  int fd() const { return fd_.get(); }
  // For a writer that owns its descriptor. With kOverwrite, that writer must be done before commit().
  Result<UniqueFd> duplicate_fd() const;
  // Unbuffered.
  Status write(std::string_view bytes) const;
  // 0 for a pipe or a device.
  uint64_t size() const;

  // Only the first call does anything.
  Status commit();
  // For a long run that writes most at its end: keeps others from the name, by locking an earlier file, which stays as
  // it is until commit(), or else by committing.
  Status reserve();
  // These two commit it under another name in the same folder, or rename it if it is committed.
  Status commit_as(const std::string& path);
  Status take_free_name(const std::function<std::string()>& next_name);
  // For a run that has failed after reserve(): names what it has written NAME.partial, or the like. False where it has
  // a name already, or none can be given.
  bool keep_as_partial();
  // After the last write: commits it, saves it anew if it has been deleted, and says what the user would not expect.
  Status finish(const Console& console);
  // Has all of it written, and finishes.
  Status fill(const std::function<Status(Output&)>& write, const Console& console);

 private:
  ReplacedFile(const std::string& path, Previous previous) : path_(path), target_(path), previous_(previous) {}
  Status open_in_place(mode_t mode);
  Status open_aside(mode_t mode);
  Result<bool> take_if_free(const std::string& path);
  Status take_place_of(const std::string& path);
  Status overwrite(const std::string& path, UniqueFd lock);
  Status save_elsewhere();
  Status save_in(const std::string& folder);

  std::string path_;
  std::string target_;  // path_, or with kOverwrite where its links lead
  Previous previous_;
  UniqueFd fd_;
  std::optional<TemporaryFile> aside_;  // empty for a file that is written in place
  UniqueFd lock_;                       // on the earlier file, once that is reserved or has our contents
  std::vector<Notice> notices_;
  bool is_stream_ = false;
  bool created_ = false;
  bool committed_ = false;
};

// Opens, writes and commits.
Status replace_file(const std::string& path, std::string_view bytes, ReplacedFile::Previous previous,
                    mode_t mode = 0666);

}  // namespace sonde
