// Descriptors, mappings and whole-file helpers. Errors name the path.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sonde/base/result.h"

namespace sonde {

class FileWatch;

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~UniqueFd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        watch_(std::move(other.watch_)) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(watch_, other.watch_);
    return *this;
  }
  ~Mapping();

  // mmap(2) at offset 0. A size of 0 gives an empty mapping.
  static Result<Mapping> create(int fd, size_t size, int protection, int flags);
  // A whole regular file, read-only. It may grow; file_watch.h says what happens if it changes in any other way.
  static Result<Mapping> of_file(const std::string& path);
  // The same, where `fd` is `path`, open.
  static Result<Mapping> of_file(int fd, const std::string& path);

  char* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view bytes() const { return {data_, size_}; }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
  std::shared_ptr<const FileWatch> watch_;
};

struct Pipe {
  UniqueFd read_end, write_end;
};

// Descriptors are always close-on-exec.
Result<Pipe> make_pipe();
Result<UniqueFd> open_file(const std::string& path, int flags, mode_t mode = 0666);

// Reads until `size` bytes have come or the input ends, and returns how many came.
Result<size_t> read_fully(int fd, void* buffer, size_t size);
Result<std::string> read_to_end(int fd);
Result<std::string> read_file(const std::string& path);
// A one-line file of /proc or /sys, without surrounding white space.
Result<std::string> read_trimmed(const std::string& path);
Status write_all(int fd, std::string_view bytes);
// Writes the first `size` bytes of the file `from`, whose position stays as it is.
Status copy_contents(int from, uint64_t size, int to);
// For files of our own, such as a cache's. What the user names is a ReplacedFile.
Status write_file(const std::string& path, std::string_view bytes, mode_t mode = 0666);

// False, with nothing done, where `to` exists.
Result<bool> rename_if_free(const std::string& from, const std::string& to);
// A path that leads to an open file, even to one that has no name.
std::string path_of_descriptor(int fd);
bool path_exists(const std::string& path);
// Sorted names, without "." and "..".
Result<std::vector<std::string>> list_directory(const std::string& path);
Status make_directories(const std::string& path, mode_t mode = 0777);
std::string_view base_name(std::string_view path);
std::string_view directory_name(std::string_view path);
// TMPDIR, else /tmp.
std::string temporary_directory();
// The variable's value, or "" where it is unset.
std::string environment(const char* name);

}  // namespace sonde
