#include "sonde/base/temporary.h"

#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "sonde/base/progress.h"

namespace sonde {

// mkstemp would do, but that it takes no mode, and the umask cannot be read safely once there are threads.
Result<TemporaryFile> TemporaryFile::create(const std::string& folder, mode_t mode) {
  while (true) {
    std::string path = fmt::format("{}/.sonde-{}-{:x}", folder, ::getpid(), monotonic_nanos());
    UniqueFd fd(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (fd) return TemporaryFile(std::move(path), std::move(fd));
    if (errno != EEXIST) return system_error(errno, "cannot create a temporary file in {}", folder);
  }
}

Result<UniqueFd> TemporaryFile::create_unnamed(const std::string& folder) {
  TemporaryFile file = SONDE_TRY(create(folder));
  return file.take_fd();
}

TemporaryFile::TemporaryFile(TemporaryFile&& other) noexcept
    : path_(std::exchange(other.path_, {})), fd_(std::move(other.fd_)) {}

TemporaryFile::~TemporaryFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

Status TemporaryFile::keep_as(const std::string& path) {
  if (::rename(path_.c_str(), path.c_str()) != 0) return system_error(errno, "cannot create {}", path);
  path_.clear();
  return {};
}

Result<TemporaryFolder> TemporaryFolder::create(const std::string& parent) {
  std::string path = parent + "/sonde-XXXXXX";
  if (!::mkdtemp(path.data())) return system_error(errno, "cannot create a temporary folder in {}", parent);
  return TemporaryFolder(std::move(path));
}

TemporaryFolder::TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}

TemporaryFolder::~TemporaryFolder() {
  if (path_.empty()) return;
  constexpr int kMostOpenFolders = 16;
  // An entry that cannot be removed is no reason to leave the others.
  const auto remove_entry = [](const char* path, const struct stat*, int, FTW*) {
    std::remove(path);
    return 0;
  };
  ::nftw(path_.c_str(), remove_entry, kMostOpenFolders, FTW_DEPTH | FTW_PHYS);
}

}  // namespace sonde
