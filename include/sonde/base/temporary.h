// Files and folders that go when their owner does. Every one that sonde makes is made here.
#pragma once

#include <sys/types.h>

#include <string>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde {

// A file with a hidden name of its own, open for reading and writing.
class TemporaryFile {
 public:
  static constexpr mode_t kPrivate = 0600;

  static Result<TemporaryFile> create(const std::string& folder = temporary_directory(), mode_t mode = kPrivate);
  // Only the descriptor is left of this one, so nothing stays behind however the process ends.
  static Result<UniqueFd> create_unnamed(const std::string& folder = temporary_directory());
  TemporaryFile(TemporaryFile&& other) noexcept;
  ~TemporaryFile();

  const std::string& path() const { return path_; }
  int fd() const { return fd_.get(); }
  UniqueFd take_fd() { return std::move(fd_); }
  // Renames it within its file system, over whatever has that name. It is then no longer removed.
  Status keep_as(const std::string& path);

 private:
  TemporaryFile(std::string path, UniqueFd fd) : path_(std::move(path)), fd_(std::move(fd)) {}

  std::string path_;  // empty once there is nothing to remove
  UniqueFd fd_;
};

// A private folder, which is removed with all that is in it.
class TemporaryFolder {
 public:
  static Result<TemporaryFolder> create(const std::string& parent = temporary_directory());
  TemporaryFolder(TemporaryFolder&& other) noexcept;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace sonde
