#include "sonde/base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "sonde/base/file_watch.h"
#include "sonde/base/text.h"

namespace sonde {

void UniqueFd::reset(int fd) {
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
}

Mapping::~Mapping() {
  if (data_) ::munmap(data_, size_);
}

Result<Mapping> Mapping::create(int fd, size_t size, int protection, int flags) {
  Mapping mapping;
  if (size == 0) return mapping;
  void* address = ::mmap(nullptr, size, protection, flags, fd, 0);
  if (address == MAP_FAILED) return system_error(errno, "cannot map {} bytes", size);
  mapping.data_ = static_cast<char*>(address);
  mapping.size_ = size;
  return mapping;
}

Result<Mapping> Mapping::of_file(const std::string& path) {
  // Paths come from recordings too, and opening a device or a FIFO can block or have effects.
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) return system_error(errno, "cannot open {}", path);
  if (!S_ISREG(info.st_mode)) return fail("{} is not a regular file", path);
  const UniqueFd fd = SONDE_TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  return of_file(fd.get(), path);
}

Result<Mapping> Mapping::of_file(int fd, const std::string& path) {
  std::unique_ptr<FileWatch> watch = SONDE_TRY(FileWatch::of(fd, path));
  auto mapping = create(fd, watch->size(), PROT_READ, MAP_PRIVATE);
  if (!mapping) return mapping.take_error().within(path);
  watch->know_by(mapping->bytes());
  mapping->watch_ = std::move(watch);
  return mapping;
}

Result<Pipe> make_pipe() {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) return system_error(errno, "cannot create a pipe");
  return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

Result<UniqueFd> open_file(const std::string& path, int flags, mode_t mode) {
  UniqueFd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return system_error(errno, "cannot {} {}", flags & O_CREAT ? "create" : "open", path);
  return fd;
}

Result<size_t> read_fully(int fd, void* buffer, size_t size) {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = ::read(fd, static_cast<char*>(buffer) + done, size - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return system_error(errno, "cannot read");
    if (count > 0) done += count;
  }
  return done;
}

Result<std::string> read_to_end(int fd) {
  std::string content;
  for (size_t step = 4096;; step = content.size()) {
    const size_t used = content.size();
    content.resize(used + step);
    const size_t count = SONDE_TRY(read_fully(fd, content.data() + used, step));
    content.resize(used + count);
    if (count < step) return content;
  }
}

Result<std::string> read_file(const std::string& path) {
  const UniqueFd fd = SONDE_TRY(open_file(path, O_RDONLY));
  auto content = read_to_end(fd.get());
  if (!content) return system_error(content.error().code, "cannot read {}", path);
  return content;
}

Result<std::string> read_trimmed(const std::string& path) {
  const std::string content = SONDE_TRY(read_file(path));
  return std::string(trim(content));
}

Status write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      // Whoever shares our standard output may have made it non-blocking.
      pollfd writable{fd, POLLOUT, 0};
      if (::poll(&writable, 1, -1) < 0 && errno != EINTR) return system_error(errno, "cannot write");
    } else if (errno != EINTR) {
      return system_error(errno, "cannot write");
    }
  }
  return {};
}

Status copy_contents(int from, uint64_t size, int to) {
  for (off_t done = 0; static_cast<uint64_t>(done) < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(::sendfile(to, from, &done, size - done));
    if (count <= 0) return system_error(count < 0 ? errno : EIO, "cannot write");
  }
  return {};
}

Status write_file(const std::string& path, std::string_view bytes, mode_t mode) {
  const UniqueFd fd = SONDE_TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  const Status written = write_all(fd.get(), bytes);
  if (!written) return system_error(written.error().code, "cannot write {}", path);
  return {};
}

Result<bool> rename_if_free(const std::string& from, const std::string& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS lacks that flag. The kernel has found the name free before it says so.
  if (errno == EINVAL && std::rename(from.c_str(), to.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  return system_error(errno, "cannot create {}", to);
}

std::string path_of_descriptor(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Result<std::vector<std::string>> list_directory(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
  if (!directory) return system_error(errno, "cannot list {}", path);
  std::vector<std::string> names;
  while (const dirent* entry = ::readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

Status make_directories(const std::string& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  const std::string parent(directory_name(path));
  if (errno == ENOENT && parent != path) {
    SONDE_TRY(make_directories(parent, mode));
    if (::mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  }
  return system_error(errno, "cannot create the folder {}", path);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view directory_name(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

std::string temporary_directory() {
  const std::string chosen = environment("TMPDIR");
  return chosen.empty() ? "/tmp" : chosen;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace sonde
