#include "support/trace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace sonde::cmd {

Result<TraceFile> TraceFile::open(const std::string& path) {
  TraceFile file;
  file.path_ = path;
  if (path == "-") {
    file.fd_.reset(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    file.begun_ = true;
    if (!file.fd_) return system_error(errno, "cannot write to standard output");
    return file;
  }
  file.created_ = !path_exists(path);
  auto fd = open_file(path, O_WRONLY | O_CREAT);
  if (!fd) return fd.take_error().with_hint("choose another place with -o");
  file.fd_ = fd.take();
  return file;
}

TraceFile::~TraceFile() {
  if (fd_ && created_ && !begun_) ::unlink(path_.c_str());
}

Status TraceFile::begin() {
  if (std::exchange(begun_, true) || size() == 0 || ::ftruncate(fd(), 0) == 0) return {};
  return system_error(errno, "cannot empty {}", path_);
}

Status TraceFile::write(std::string_view bytes) {
  SONDE_TRY(begin());
  Status written = write_all(fd(), bytes);
  return written ? Status() : system_error(written.error().code, "cannot write {}", path_);
}

uint64_t TraceFile::size() const {
  struct stat info {};
  return ::fstat(fd(), &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
}

}  // namespace sonde::cmd
