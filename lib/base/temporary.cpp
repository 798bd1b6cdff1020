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
namespace {

void remove_folder(const std::string& path) {
  constexpr int kMostOpenFolders = 16;
  // An entry that cannot be removed is no reason to leave the others.
  const auto remove_entry = [](const char* entry, const struct stat*, int, FTW*) {
    std::remove(entry);
    return 0;
  };
  ::nftw(path.c_str(), remove_entry, kMostOpenFolders, FTW_DEPTH | FTW_PHYS);
}

}  // namespace

// mkstemp would do, but that it takes no mode, and the umask cannot be read safely once there are threads.
TemporaryFile::Name::Name(const std::string& folder)
    : path(fmt::format("{}/.sonde-{}-{:x}", folder, ::getpid(), monotonic_nanos())),
      removal([this] { ::unlink(path.c_str()); }) {}

Result<TemporaryFile> TemporaryFile::create(const std::string& folder, mode_t mode) {
  while (true) {
    auto name = std::make_unique<Name>(folder);
    UniqueFd fd(::open(name->path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (fd) return TemporaryFile(std::move(name), std::move(fd));
    if (errno != EEXIST) return system_error(errno, "cannot create a temporary file in {}", folder);
  }
}

Result<TemporaryFile> TemporaryFile::create_unlisted(const std::string& folder, mode_t mode) {
  UniqueFd fd(::open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, mode));
  // NFS and FAT have no such files, and it takes /proc to give one a name.
  if (!fd || !path_exists(path_of_descriptor(fd.get()))) return create(folder, mode);
  return TemporaryFile(nullptr, std::move(fd));
}

Result<UniqueFd> TemporaryFile::create_unnamed(const std::string& folder) {
  TemporaryFile file = SONDE_TRY(create_unlisted(folder));
  return std::move(file.fd_);
}

TemporaryFile::~TemporaryFile() {
  if (name_) ::unlink(name_->path.c_str());
}

Status TemporaryFile::keep_as(const std::string& path) {
  if (SONDE_TRY(keep_if_free(path))) return {};
  // Only a file that has a name can take another's place.
  while (!name_) {
    auto name = std::make_unique<Name>(std::string(directory_name(path)));
    if (SONDE_TRY(keep_if_free(name->path))) name_ = std::move(name);
  }
  if (std::rename(name_->path.c_str(), path.c_str()) != 0) return system_error(errno, "cannot create {}", path);
  name_.reset();
  return {};
}

Result<bool> TemporaryFile::keep_if_free(const std::string& path) {
  if (name_) {
    const bool kept = SONDE_TRY(rename_if_free(name_->path, path));
    if (kept) name_.reset();
    return kept;
  }
  if (::linkat(AT_FDCWD, path_of_descriptor(fd()).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  if (errno == EEXIST) return false;
  return system_error(errno, "cannot create {}", path);
}

Result<TemporaryFolder> TemporaryFolder::create(const std::string& parent) {
  std::string path = parent + "/sonde-XXXXXX";
  const SignalsHeld held;
  if (!::mkdtemp(path.data())) return system_error(errno, "cannot create a temporary folder in {}", parent);
  TemporaryFolder folder(path);
  // Where no process can be started, the work is still worth doing, and the destructor still tidies up.
  folder.caretaker_ = Caretaker::start([&path] { remove_folder(path); }).value_or(nullptr);
  return folder;
}

TemporaryFolder::TemporaryFolder(TemporaryFolder&& other) noexcept
    : path_(std::exchange(other.path_, {})), caretaker_(std::move(other.caretaker_)) {}

TemporaryFolder::~TemporaryFolder() {
  if (!path_.empty()) remove_folder(path_);
}

}  // namespace sonde
