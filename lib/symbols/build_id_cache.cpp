#include "sonde/symbols/build_id_cache.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

constexpr uint64_t kDefaultCacheSize = uint64_t{2} << 30;
// A hard link is instant, but is lost when the original is overwritten in place. So small files are copied.
constexpr uint64_t kLargestCopyByChoice = uint64_t{16} << 20;
// An empty file per entry that sonde added, named by its id, whose time is that of the last use.
constexpr std::string_view kLedger = ".sonde";

// Others may read the cache at any moment, so a file appears whole or not at all.
Status publish(const std::string& path, const std::function<Status(int)>& fill) {
  const std::string partial = fmt::format("{}.{}", path, ::getpid());
  const UniqueFd fd = SONDE_TRY(open_file(partial, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  Status filled = fill(fd.get());
  if (filled && ::rename(partial.c_str(), path.c_str()) == 0) return {};
  const int code = filled ? errno : filled.error().code;
  ::unlink(partial.c_str());
  return system_error(code, "cannot write {}", path);
}

}  // namespace

std::string default_cache_directory() {
  const std::string chosen = environment("PERF_BUILDID_DIR"), home = environment("HOME");
  return !chosen.empty() ? chosen : home.empty() ? "" : home + "/.debug";
}

std::string build_id_link(std::string_view build_id) {
  return fmt::format(".build-id/{}/{}", to_hex(build_id.substr(0, 1)), to_hex(build_id.substr(1)));
}

Result<BuildIdCache> BuildIdCache::open(std::string directory) {
  if (directory.empty()) return fail("HOME is not set").with_hint("set PERF_BUILDID_DIR to a folder for the cache");
  const std::string size = environment("SONDE_CACHE_SIZE");
  auto limit = size.empty() ? kDefaultCacheSize : parse_size(size);
  if (!limit) return limit.take_error().within("SONDE_CACHE_SIZE");
  return BuildIdCache(std::move(directory), *limit);
}

bool BuildIdCache::contains(std::string_view build_id, std::string_view role) const {
  if (!path_exists(fmt::format("{}/{}/{}", directory_, build_id_link(build_id), role))) return false;
  // perf's own entries have no mark to touch.
  ::utimensat(AT_FDCWD, fmt::format("{}/{}/{}", directory_, kLedger, to_hex(build_id)).c_str(), nullptr, 0);
  return true;
}

Result<std::string> BuildIdCache::make_entry(std::string_view build_id, std::string_view path) {
  const std::string link = fmt::format("{}/{}", directory_, build_id_link(build_id));
  grew_ = true;
  if (path_exists(link)) return link;
  std::string entry;
  for (const std::string_view part : split(path, '/')) entry += fmt::format("{}/", part == ".." ? "_" : part);
  entry += to_hex(build_id);
  for (const std::string& folder :
       {directory_ + '/' + entry, std::string(directory_name(link)), fmt::format("{}/{}", directory_, kLedger)})
    SONDE_TRY(make_directories(folder, 0755));
  ::unlink(link.c_str());  // it may dangle
  if (::symlink(("../../" + entry).c_str(), link.c_str()) != 0 && errno != EEXIST)
    return system_error(errno, "cannot create {}", link);
  SONDE_TRY(write_file(fmt::format("{}/{}/{}", directory_, kLedger, to_hex(build_id)), ""));
  return link;
}

Status BuildIdCache::add_bytes(std::string_view build_id, std::string_view path, std::string_view role,
                               std::string_view content) {
  if (content.size() > limit_) return {};
  const std::string entry = SONDE_TRY(make_entry(build_id, path));
  return publish(fmt::format("{}/{}", entry, role), [&](int out) { return write_all(out, content); });
}

Status BuildIdCache::add_file(std::string_view build_id, std::string_view path, std::string_view role, int fd) {
  struct stat info {};
  if (::fstat(fd, &info) != 0) return system_error(errno, "cannot examine {}", path);
  const auto size = static_cast<uint64_t>(info.st_size);
  if (size > limit_) return {};
  const std::string target = fmt::format("{}/{}", SONDE_TRY(make_entry(build_id, path)), role);
  if (size > kLargestCopyByChoice &&
      ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", fd).c_str(), AT_FDCWD, target.c_str(), AT_SYMLINK_FOLLOW) == 0)
    return {};
  return publish(target, [&](int out) -> Status {
    for (off_t done = 0; done < info.st_size;)
      if (const ssize_t count = ::sendfile(out, fd, &done, size - done); count <= 0)
        return system_error(count < 0 ? errno : EIO, "cannot copy");
    return {};
  });
}

Status BuildIdCache::trim() {
  const std::string ledger = fmt::format("{}/{}", directory_, kLedger);
  if (!grew_ || !path_exists(ledger)) return {};
  struct Entry {
    std::pair<int64_t, int64_t> used;
    std::string mark, link;
    std::vector<std::string> files;
    uint64_t size = 0;
  };
  std::vector<Entry> entries;
  uint64_t total = 0;
  for (const std::string& id : SONDE_TRY(list_directory(ledger))) {
    Entry entry{.mark = fmt::format("{}/{}", ledger, id)};
    struct stat info {};
    if (id.size() < 3 || ::stat(entry.mark.c_str(), &info) != 0) continue;
    entry.used = {info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
    entry.link = fmt::format("{}/.build-id/{}/{}", directory_, id.substr(0, 2), id.substr(2));
    for (const std::string& name : list_directory(entry.link).value_or({}))
      if (::lstat(entry.files.emplace_back(entry.link + '/' + name).c_str(), &info) == 0) entry.size += info.st_size;
    total += entry.size;
    entries.push_back(std::move(entry));
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.used < b.used; });
  for (const Entry& entry : entries) {
    if (total <= limit_) break;
    const std::unique_ptr<char, void (*)(void*)> folder(::realpath(entry.link.c_str(), nullptr), std::free);
    std::vector<std::string> doomed = entry.files;
    doomed.insert(doomed.end(), {entry.link, folder ? folder.get() : "", entry.mark});
    for (const std::string& path : doomed)
      if (::remove(path.c_str()) != 0 && errno != ENOENT) return system_error(errno, "cannot remove {}", path);
    total -= entry.size;
  }
  return {};
}

}  // namespace sonde::symbols
