#include "sonde/base/replaced_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>

#include "sonde/base/captured_file.h"
#include "sonde/base/file_watch.h"

namespace sonde {
namespace {

constexpr const char* kChooseAnotherPlace = "choose another place with -o";
constexpr const char* kChooseAnotherName = "choose another name with -o";

Error cannot_create(const std::string& path, int code) {
  return system_error(code, "cannot create {}", path).with_hint(kChooseAnotherPlace);
}

Error cannot_write(const std::string& name, int code) {
  return system_error(code, "cannot write {}", name)
      .with_hint(code == ENOSPC || code == EDQUOT ? "free some space, or write to another disk" : "");
}

Result<UniqueFd> duplicate_for_writing(int fd, std::string_view name) {
  UniqueFd copy(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) return system_error(errno, "cannot write to {}", name);
  return copy;
}

// False only where someone else has the lock: a file system that has no locks is written to all the same.
bool claim_output(int fd) { return ::flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

// Nothing where it cannot be read, and claim_output() then finds no lock.
UniqueFd open_to_claim(const std::string& path) {
  return UniqueFd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

bool is_file_at(int fd, const std::string& path) {
  struct stat held {};
  struct stat named {};
  if (::fstat(fd, &held) != 0 || ::stat(path.c_str(), &named) != 0) return false;
  return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

bool has_contents(const std::string& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && info.st_size > 0;
}

// Unlike realpath, it follows a link to a file that does not exist yet. The caller has ruled out a loop.
std::string end_of_links(std::string path) {
  while (true) {
    std::string next(PATH_MAX, '\0');
    const ssize_t size = ::readlink(path.c_str(), next.data(), next.size());
    if (size <= 0) return path;
    next.resize(size);
    path = next.starts_with('/') ? next : fmt::format("{}/{}", directory_name(path), next);
  }
}

// PATH, PATH.1, PATH.2...
std::function<std::string()> numbered_names(const std::string& path) {
  return [path, count = 0U]() mutable {
    ++count;
    return count == 1 ? path : fmt::format("{}.{}", path, count - 1);
  };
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

Status refuse_if_being_written(const std::string& path) {
  if (is_stream(path) || claim_output(open_to_claim(path).get())) return {};
  return fail("another run is writing {}", path)
      .with_hint("wait until it has finished, or choose another name with -o");
}

Result<ReplacedFile> ReplacedFile::open(const std::string& path, Previous previous, mode_t mode) {
  ReplacedFile file(path, previous);
  file.is_stream_ = is_stream(path);
  if (path == "-")
    file.fd_ = SONDE_TRY(duplicate_for_writing(STDOUT_FILENO, file.name()));
  else
    SONDE_TRY(file.is_stream_ || previous == Previous::kAppend ? file.open_in_place(mode) : file.open_aside(mode));
  return file;
}

ReplacedFile ReplacedFile::existing(const std::string& path) {
  ReplacedFile file(path, Previous::kKeepAsOld);
  file.committed_ = true;
  return file;
}

Status ReplacedFile::open_in_place(mode_t mode) {
  created_ = !path_exists(path_);
  auto fd = open_file(path_, O_WRONLY | O_CREAT | (previous_ == Previous::kAppend ? O_APPEND : O_TRUNC), mode);
  if (!fd) return fd.take_error().with_hint(kChooseAnotherPlace);
  fd_ = fd.take();
  if (is_stream_ || ::access(path_.c_str(), R_OK) != 0 || !holds_capture(path_)) return {};
  return usage_error("{} is a recording or a trace, and appending would damage it", path_)
      .with_hint(kChooseAnotherName);
}

Status ReplacedFile::open_aside(mode_t mode) {
  const bool exists = path_exists(path_);
  if (!exists && (errno != ENOENT || path_.empty())) return cannot_create(path_, errno);
  const bool overwrites = exists && previous_ == Previous::kOverwrite;
  if (previous_ == Previous::kOverwrite) target_ = end_of_links(path_);
  if (overwrites) {
    if (const auto earlier = open_file(path_, O_WRONLY); !earlier) return cannot_create(path_, earlier.error().code);
    SONDE_TRY(refuse_if_being_written(path_));
  }
  const std::string folder(directory_name(target_));
  // A recording gets its name within moments, and lsof should show it by that.
  auto file = previous_ == Previous::kKeepAsOld ? TemporaryFile::create(folder, mode)
                                                : TemporaryFile::create_unlisted(folder, mode);
  if (file) {
    aside_.emplace(file.take());
  } else if (overwrites && !holds_capture(target_)) {
    aside_.emplace(SONDE_TRY(TemporaryFile::create_unlisted(temporary_directory())));
  } else {
    return cannot_create(overwrites ? target_ + ".old" : path_, file.error().code);
  }
  fd_ = SONDE_TRY(duplicate_for_writing(aside_->fd(), path_));
  claim_output(aside_->fd());
  return {};
}

ReplacedFile::~ReplacedFile() {
  if (fd_ && created_ && !committed_ && size() == 0) ::unlink(path_.c_str());
}

std::string ReplacedFile::name() const { return path_ == "-" ? "standard output" : path_; }

Result<UniqueFd> ReplacedFile::duplicate_fd() const { return duplicate_for_writing(fd(), name()); }

Status ReplacedFile::write(std::string_view bytes) const {
  const Status written = write_all(fd(), bytes);
  return written ? Status() : cannot_write(name(), written.error().code);
}

uint64_t ReplacedFile::size() const {
  struct stat info {};
  return ::fstat(fd(), &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
}

Status ReplacedFile::commit() {
  if (committed_) return {};
  if (aside_) {
    check_watched_files();
    lock_.reset();
    SONDE_TRY(previous_ == Previous::kReplace ? aside_->keep_as(path_) : take_place_of(std::string(target_)));
  }
  committed_ = true;
  return {};
}

Status ReplacedFile::reserve() {
  if (committed_ || !aside_ || lock_) return {};
  UniqueFd earlier = open_to_claim(target_);
  if (!earlier || !has_contents(target_) || !claim_output(earlier.get())) return commit();
  lock_ = std::move(earlier);
  return {};
}

Status ReplacedFile::commit_as(const std::string& path) { return is_stream_ ? Status() : take_place_of(path); }

Result<bool> ReplacedFile::take_if_free(const std::string& path) {
  const bool taken = SONDE_TRY(aside_ && !committed_ ? aside_->keep_if_free(path) : rename_if_free(target_, path));
  if (!taken) return false;
  if (path != target_) path_ = path;
  target_ = path;
  committed_ = true;
  return true;
}

Status ReplacedFile::take_free_name(const std::function<std::string()>& next_name) {
  // The user has moved it, and finish() has said so. What has its name now is not ours.
  if (committed_ && fd_ && !is_file_at(fd(), target_)) return {};
  while (!SONDE_TRY(take_if_free(next_name()))) continue;
  return {};
}

bool ReplacedFile::keep_as_partial() {
  return !committed_ && lock_ && take_free_name(numbered_names(target_ + ".partial")).ok();
}

// A name is only ever taken while it is free, and a file only gives way to the one who has its lock. So runs that come
// at the same moment lose nothing.
Status ReplacedFile::take_place_of(const std::string& path) {
  while (!SONDE_TRY(take_if_free(path))) {
    UniqueFd earlier = is_stream(path) ? UniqueFd() : open_to_claim(path);
    if (is_stream(path) || !claim_output(earlier.get())) {
      SONDE_TRY(take_free_name(numbered_names(path)));
      notices_.push_back({fmt::format("another run is writing {}, so this one's output is {}", path, path_)});
      return {};
    }
    if (earlier && !is_file_at(earlier.get(), path)) continue;
    if (previous_ == Previous::kOverwrite && !holds_capture(path)) return overwrite(path, std::move(earlier));
    const std::string old = path + ".old";
    const int outcome = has_contents(path) ? std::rename(path.c_str(), old.c_str()) : ::unlink(path.c_str());
    if (outcome != 0 && errno != ENOENT)
      return system_error(errno, "cannot rename {} to {}", path, old).with_hint(kChooseAnotherName);
    if (previous_ == Previous::kOverwrite)
      notices_.push_back({fmt::format("the earlier {} is now {}", path, old), "", false});
  }
  return {};
}

Status ReplacedFile::overwrite(const std::string& path, UniqueFd lock) {
  const UniqueFd earlier = SONDE_TRY(open_file(path, O_WRONLY));
  const auto length = static_cast<off_t>(size());
  // Where the file system can set room aside, a lack of it shows before anything is overwritten.
  if (::fallocate(earlier.get(), FALLOC_FL_KEEP_SIZE, 0, length) != 0 && (errno == ENOSPC || errno == EDQUOT))
    return cannot_write(path_, errno);
  const SignalsHeld held;
  if (const Status copied = copy_contents(fd(), length, earlier.get()); !copied)
    return cannot_write(path_, copied.error().code);
  if (::ftruncate(earlier.get(), length) != 0 || ::dup3(earlier.get(), fd(), O_CLOEXEC) < 0)
    return cannot_write(path_, errno);
  lock_ = std::move(lock);
  aside_.reset();
  committed_ = true;
  return {};
}

Status ReplacedFile::save_in(const std::string& folder) {
  struct stat info {};
  if (::fstat(fd(), &info) != 0) return system_error(errno, "cannot examine it");
  const UniqueFd contents = SONDE_TRY(open_file(path_of_descriptor(fd()), O_RDONLY));
  const std::string path = fmt::format("{}{}", folder == "." ? "" : folder + '/', base_name(target_));
  ReplacedFile copy(path, Previous::kReplace);
  SONDE_TRY(copy.open_aside(info.st_mode & ACCESSPERMS));
  SONDE_TRY(copy_contents(contents.get(), info.st_size, copy.fd()));
  SONDE_TRY(copy.take_free_name(numbered_names(path)));
  path_ = copy.path_;
  target_ = copy.path_;
  fd_ = std::move(copy.fd_);
  aside_.reset();
  committed_ = true;
  return {};
}

Status ReplacedFile::save_elsewhere() {
  const std::string what = fmt::format("{} was deleted during the run", path_);
  Status saved;
  for (const std::string& folder : {std::string(directory_name(target_)), std::string("."), temporary_directory()}) {
    saved = save_in(folder);
    if (saved) break;
  }
  if (!saved) return saved.take_error().within(what + ", and cannot be saved").with_hint("run it again");
  notices_.push_back({fmt::format("{}, and has been saved again as {}", what, path_)});
  return {};
}

Status ReplacedFile::finish(const Console& console) {
  Status outcome = commit();
  if (struct stat info{}; !is_stream_ && ::fstat(fd(), &info) == 0) {
    const bool is_deleted = outcome ? info.st_nlink == 0 : outcome.error().code == ENOENT;
    if (is_deleted)
      outcome = save_elsewhere();
    else if (outcome && !is_file_at(fd(), target_))
      notices_.push_back({fmt::format("{} was moved during the run, and is whole under its new name", path_)});
  }
  console.show(notices_);
  notices_.clear();
  return outcome;
}

Status ReplacedFile::fill(const std::function<Status(Output&)>& write, const Console& console) {
  Output out(fd(), name());
  SONDE_TRY(write(out));
  SONDE_TRY(out.flush());
  return finish(console);
}

Status replace_file(const std::string& path, std::string_view bytes, ReplacedFile::Previous previous, mode_t mode) {
  auto file = ReplacedFile::open(path, previous, mode);
  if (!file) return file.take_error().with_hint("");  // such a path does not come from -o
  SONDE_TRY(file->write(bytes));
  return file->commit();
}

}  // namespace sonde
