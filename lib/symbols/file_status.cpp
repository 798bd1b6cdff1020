#include "sonde/symbols/file_status.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>

#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

int64_t nanos_of(timespec time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kNanosPerSecond + time.tv_nsec);
}

}  // namespace

Result<FileStatus> FileStatus::of(int fd) {
  struct stat info {};
  if (::fstat(fd, &info) != 0) return system_error(errno, "cannot examine the file");
  long generation = 0;
  if (::ioctl(fd, FS_IOC_GETVERSION, &generation) != 0) generation = 0;  // many file systems do not tell
  return FileStatus{.device = info.st_dev,
                    .inode = info.st_ino,
                    .generation = static_cast<uint32_t>(generation),
                    .modified_at = nanos_of(info.st_mtim),
                    .changed_at = nanos_of(info.st_ctim),
                    .size = static_cast<uint64_t>(info.st_size),
                    .deleted = info.st_nlink == 0};
}

Result<UniqueFd> open_regular_file(const std::string& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) return system_error(errno, "cannot open {}", path);
  if (!S_ISREG(info.st_mode)) return fail("{} is not a regular file", path);
  return open_file(path, O_RDONLY | O_NONBLOCK);
}

UniqueFd open_if_regular(int folder, const std::string& path, int flags) {
  const UniqueFd handle(::openat(folder, path.c_str(), O_PATH | O_CLOEXEC | flags));
  return handle ? open_regular_file(path_of_descriptor(handle.get())).value_or({}) : UniqueFd();
}

Result<FileStatus> regular_file_status(const std::string& path) {
  const UniqueFd fd = SONDE_TRY(open_regular_file(path));
  return FileStatus::of(fd.get());
}

}  // namespace sonde::symbols
