// Files and folders that go when their owner does, or the process, be it by a signal. Every one that sonde makes is
// made here.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "sonde/base/caretaker.h"
#include "sonde/base/ending.h"
#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde {

// Open for reading and writing.
class TemporaryFile {
 public:
  static constexpr mode_t kPrivate = 0600;

  // It has a hidden name, and only SIGKILL leaves it behind.
  static Result<TemporaryFile> create(const std::string& folder = temporary_directory(), mode_t mode = kPrivate);
  // It has no name until it is kept, where the file system can do that. /proc calls it deleted even afterwards.
  static Result<TemporaryFile> create_unlisted(const std::string& folder, mode_t mode = kPrivate);
  // Only the descriptor is left of this one.
  static Result<UniqueFd> create_unnamed(const std::string& folder = temporary_directory());
  TemporaryFile(TemporaryFile&& other) noexcept = default;
  ~TemporaryFile();

  int fd() const { return fd_.get(); }
  // Gives it a name in its file system, in place of whatever has that name. It is then no longer removed.
  Status keep_as(const std::string& path);
  // The same, but false where the name is taken.
  Result<bool> keep_if_free(const std::string& path);

 private:
  struct Name {
    explicit Name(const std::string& folder);

    std::string path;
    LastAct removal;
  };

  TemporaryFile(std::unique_ptr<Name> name, UniqueFd fd) : name_(std::move(name)), fd_(std::move(fd)) {}

  std::unique_ptr<Name> name_;  // null where there is nothing to remove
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
  std::unique_ptr<Caretaker> caretaker_;
};

}  // namespace sonde
