// Puts tracefs back however we end. A process of its own is told how to undo each change before the change is made,
// and undoes them all when our end of a pipe closes, which SIGKILL does too.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/tracefs/mount.h"

namespace sonde::tracefs {

struct Undo {
  enum class Kind : char {
    kWrite,
    // On a top level that we only borrowed: where someone has started to use it since, wait until they have finished.
    kWriteWhenUnused,
    kRemoveInstance,
  };

  Kind kind;
  std::string file;  // under the tracefs root
  std::string value;
};

class Guardian {
 public:
  // The process keeps `locks` until all is undone. Call this before starting threads.
  static Result<Guardian> start(const Tracefs& tracefs, std::vector<int> locks);
  Guardian(Guardian&&) noexcept = default;
  ~Guardian();

  Status remember(const Undo& undo);
  // Has everything undone, last change first, and waits for that.
  Status finish();

 private:
  explicit Guardian(Tracefs tracefs) : tracefs_(std::move(tracefs)) {}

  Tracefs tracefs_;
  pid_t pid_ = -1;
  UniqueFd journal_pipe_;
  std::vector<Undo> journal_;  // for the day that the guardian is the one killed
};

// Truncates the file, then writes each line by itself, as tracefs's lists want. Returns the first errno, or 0.
int write_control_file(const std::string& path, std::string_view lines, bool append = false);

}  // namespace sonde::tracefs
