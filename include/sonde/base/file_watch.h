// Files that change while they are mapped.
//
// A mapping shows whatever its file holds now: other bytes once it is overwritten, and SIGBUS past its end once it
// shrinks. Copying every file would cost more than reading it, so each mapped file has a FileWatch instead.
//
// A reader ends with an error that names the file. It looks before it writes results, when it lets go of a file, when
// it faults, and a few times in each second of work, since other bytes can send a parser round in circles.
//
// While a ChangeTolerance lives, the run goes on. A mapping that faults then reads as zeros, and whoever has taken
// something from one asks has_changed() before relying on it.
#pragma once

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "sonde/base/result.h"

namespace sonde {

class FileWatch {
 public:
  // Call it before mapping `fd`, which is `path`, open, and is not kept.
  static Result<std::unique_ptr<FileWatch>> of(int fd, const std::string& path);
  FileWatch(const FileWatch&) = delete;
  ~FileWatch();

  // At first, any write is a change. After this it is one only if the file has shrunk, or the last bytes of `image` or
  // its part `mark` differ. So the file may grow, or be touched.
  void know_by(std::string_view image, std::string_view mark = {});

  // Costs a system call. Once true, it stays so. A file that is deleted or renamed has not changed.
  bool has_changed() const;
  uint64_t size() const { return opened_.st_size; }

 private:
  friend class WatchList;
  struct Witness {
    off_t offset = 0;
    std::string bytes;
  };

  FileWatch(std::string path, const struct stat& opened);
  bool differs_now() const;
  bool witnesses_agree() const;

  const std::string path_;
  const struct stat opened_;
  std::array<Witness, 2> witnesses_;
  mutable std::atomic<int64_t> modified_at_;  // when it was last known to be the same
  mutable std::atomic<bool> changed_ = false;
  // WatchList's.
  bool tolerated_ = false;
  FileWatch *previous_ = nullptr, *next_ = nullptr;
};

// What is watched during its life stays tolerated afterwards.
class ChangeTolerance {
 public:
  ChangeTolerance();
  ChangeTolerance(const ChangeTolerance&) = delete;
  ~ChangeTolerance();

  static bool is_in_force();
};

// For main(). Without it, no change ends the process, and SIGBUS is not handled.
void end_when_files_change();
// Does not return if a file has changed.
void check_watched_files();
// The same for frequent calls, of which it skips enough to take a hundredth of the time.
void check_watched_files_now_and_then();

}  // namespace sonde
