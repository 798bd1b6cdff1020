#include "sonde/base/replaced_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace sonde {
namespace {

constexpr const char* kChooseAnotherPlace = "choose another place with -o";

Status keep_as_old(const std::string& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0 || info.st_size == 0) return {};
  const std::string old = path + ".old";
  if (::rename(path.c_str(), old.c_str()) == 0) return {};
  return system_error(errno, "cannot rename {} to {}", path, old).with_hint("choose another name with -o");
}

Result<UniqueFd> duplicate_for_writing(int fd, std::string_view name) {
  UniqueFd copy(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) return system_error(errno, "cannot write to {}", name);
  return copy;
}

}  // namespace

bool is_stream(const std::string& path) {
  if (path == "-" || path.starts_with("/dev/fd/") || path.starts_with("/dev/std") || path.starts_with("/proc/"))
    return true;
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode);
}

bool is_same_file(const std::string& first, const std::string& second) {
  if (first == "-" || second == "-") return false;
  struct stat one {};
  struct stat other {};
  if (::stat(first.c_str(), &one) != 0 || ::stat(second.c_str(), &other) != 0) return false;
  return S_ISREG(one.st_mode) && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

Result<ReplacedFile> ReplacedFile::open(const std::string& path, Previous previous, mode_t mode) {
  ReplacedFile file(path, previous);
  if (path == "-") {
    file.fd_ = SONDE_TRY(duplicate_for_writing(STDOUT_FILENO, file.name()));
    file.committed_ = true;  // the shell has emptied it, or means it to be appended to
    return file;
  }
  const bool in_place = previous == Previous::kOverwrite || previous == Previous::kAppend || is_stream(path);
  SONDE_TRY(in_place ? file.open_in_place(mode) : file.open_beside(mode));
  return file;
}

Status ReplacedFile::open_in_place(mode_t mode) {
  created_ = !path_exists(path_);
  auto fd = open_file(path_, O_WRONLY | O_CREAT | (previous_ == Previous::kAppend ? O_APPEND : 0), mode);
  if (!fd) return fd.take_error().with_hint(kChooseAnotherPlace);
  fd_ = fd.take();
  return {};
}

Status ReplacedFile::open_beside(mode_t mode) {
  auto file = TemporaryFile::create(std::string(directory_name(path_)), mode);
  if (!file) return system_error(file.error().code, "cannot create {}", path_).with_hint(kChooseAnotherPlace);
  fd_ = file->take_fd();
  beside_.emplace(file.take());
  return {};
}

ReplacedFile::~ReplacedFile() {
  if (fd_ && created_ && !committed_) ::unlink(path_.c_str());
}

std::string ReplacedFile::name() const { return path_ == "-" ? "standard output" : path_; }

Result<UniqueFd> ReplacedFile::duplicate_fd() const { return duplicate_for_writing(fd(), name()); }

Status ReplacedFile::commit_as(const std::string& path) {
  if (committed_) return {};
  if (beside_) {
    if (previous_ == Previous::kKeepAsOld) SONDE_TRY(keep_as_old(path));
    SONDE_TRY(beside_->keep_as(path));
    path_ = path;
  } else if (previous_ != Previous::kAppend && size() != 0 && ::ftruncate(fd(), 0) != 0) {
    return system_error(errno, "cannot empty {}", path_);
  }
  committed_ = true;
  return {};
}

Status ReplacedFile::write(std::string_view bytes) {
  if (!beside_) SONDE_TRY(commit());
  const Status written = write_all(fd(), bytes);
  if (!written) return system_error(written.error().code, "cannot write {}", name());
  return {};
}

uint64_t ReplacedFile::size() const {
  struct stat info {};
  return ::fstat(fd(), &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
}

Status replace_file(const std::string& path, std::string_view bytes, ReplacedFile::Previous previous, mode_t mode) {
  auto file = ReplacedFile::open(path, previous, mode);
  if (!file) return file.take_error().with_hint("");  // such a path does not come from -o
  SONDE_TRY(file->write(bytes));
  return file->commit();
}

}  // namespace sonde
