#include "sonde/symbols/build_id_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include <filesystem>
#include "sonde/base/file.h"
#include "sonde/base/replaced_file.h"
#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

constexpr uint64_t kDefaultCacheSize = uint64_t{2} << 30;
// A hard link is instant, but is lost when the original is overwritten in place. So small files are copied.
constexpr uint64_t kLargestCopyByChoice = uint64_t{16} << 20;
// An empty file per entry that sonde added, named by its id, whose time is that of the last use.
constexpr std::string_view kLedger = ".sonde";

constexpr mode_t kCachedFileMode = 0600;
constexpr mode_t kCacheFolderMode = 0755;

struct CacheEntry {
  std::pair<int64_t, int64_t> used;  // seconds and nanoseconds
  std::string mark, link;
  std::vector<std::string> files;
  uint64_t size = 0;
};

// Nothing for a stray file in the ledger.
std::optional<CacheEntry> examine_entry(const std::string& cache, const std::string& hex_id) {
  constexpr size_t kFolderDigits = 2;
  CacheEntry entry{.mark = fmt::format("{}/{}/{}", cache, kLedger, hex_id)};
  struct stat info {};
  if (hex_id.size() <= kFolderDigits) return std::nullopt;
  if (::stat(entry.mark.c_str(), &info) == 0) entry.used = {info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
  entry.link = fmt::format("{}/.build-id/{}/{}", cache, hex_id.substr(0, kFolderDigits), hex_id.substr(kFolderDigits));
  const auto names = list_directory(entry.link);
  if (!names) return entry;  // its folder is gone, and it takes no room
  for (const std::string& name : *names) {
    entry.files.push_back(entry.link + '/' + name);
    if (::lstat(entry.files.back().c_str(), &info) == 0) entry.size += info.st_size;
  }
  return entry;
}

Status remove_entry(const CacheEntry& entry) {
  const std::unique_ptr<char, void (*)(void*)> folder(::realpath(entry.link.c_str(), nullptr), std::free);
  std::vector<std::string> doomed = entry.files;
  doomed.insert(doomed.end(), {entry.link, folder ? folder.get() : "", entry.mark});
  for (const std::string& path : doomed)
    if (::remove(path.c_str()) != 0 && errno != ENOENT) return system_error(errno, "cannot remove {}", path);
  return {};
}

}  // namespace

std::string default_cache_directory() {
  if (std::string chosen = environment("PERF_BUILDID_DIR"); !chosen.empty()) return chosen;
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.debug";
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
  std::string link = fmt::format("{}/{}", directory_, build_id_link(build_id));
  grew_ = true;
  if (path_exists(link)) return link;
  std::string entry;
  for (const std::string_view part : split(path, '/')) entry += fmt::format("{}/", part == ".." ? "_" : part);
  entry += to_hex(build_id);
  for (const std::string& folder :
       {directory_ + '/' + entry, std::string(directory_name(link)), fmt::format("{}/{}", directory_, kLedger)})
    SONDE_TRY(make_directories(folder, kCacheFolderMode));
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
  // Others may read the cache at any moment, so a file appears whole or not at all.
  return replace_file(fmt::format("{}/{}", entry, role), content, ReplacedFile::Previous::kReplace, kCachedFileMode);
}

Status BuildIdCache::add_file(std::string_view build_id, std::string_view path, std::string_view role, int fd) {
  struct stat info {};
  if (::fstat(fd, &info) != 0) return system_error(errno, "cannot examine {}", path);
  const auto size = static_cast<uint64_t>(info.st_size);
  if (size > limit_) return {};
  const std::string target = fmt::format("{}/{}", SONDE_TRY(make_entry(build_id, path)), role);
  if (size > kLargestCopyByChoice &&
      ::linkat(AT_FDCWD, path_of_descriptor(fd).c_str(), AT_FDCWD, target.c_str(), AT_SYMLINK_FOLLOW) == 0)
    return {};
  ReplacedFile copy = SONDE_TRY(
      ReplacedFile::open(target, ReplacedFile::Previous::kReplace, kCachedFileMode | (info.st_mode & S_IXUSR)));
  if (const Status copied = copy_contents(fd, size, copy.fd()); !copied)
    return system_error(copied.error().code, "cannot write {}", target);
  // A JIT's list may grow meanwhile, but a program that has been written to is no longer the one with this id.
  if (struct stat now{}; role == "elf" && ::fstat(fd, &now) == 0 &&
                         (now.st_mtim.tv_sec != info.st_mtim.tv_sec || now.st_mtim.tv_nsec != info.st_mtim.tv_nsec))
    return fail("{} was overwritten", path);
  return copy.commit();
}

Result<std::vector<BuildIdCache::Listed>> BuildIdCache::list() const {
  constexpr std::string_view kToRoot = "../../";
  const std::string links = directory_ + "/.build-id";
  std::vector<Listed> all;
  if (!path_exists(links)) return all;
  for (const std::string& start : SONDE_TRY(list_directory(links))) {
    for (const std::string& rest : SONDE_TRY(list_directory(fmt::format("{}/{}", links, start)))) {
      std::error_code is_no_link;
      const std::string target = std::filesystem::read_symlink(fmt::format("{}/{}/{}", links, start, rest), is_no_link);
      if (!target.starts_with(kToRoot)) continue;
      const std::string_view path = directory_name(std::string_view(target).substr(kToRoot.size()));
      all.push_back({start + rest, fmt::format("{}{}", path.starts_with('[') ? "" : "/", path)});
    }
  }
  return all;
}

Status BuildIdCache::remove(const std::string& hex_id) {
  const std::optional<CacheEntry> entry = examine_entry(directory_, hex_id);
  return entry ? remove_entry(*entry) : Status();
}

Status BuildIdCache::trim() { return grew_ ? prune(std::nullopt) : Status(); }

Status BuildIdCache::prune(std::optional<uint64_t> bytes) {
  const std::string ledger = fmt::format("{}/{}", directory_, kLedger);
  if (!path_exists(ledger)) return {};
  std::vector<CacheEntry> entries;
  uint64_t total = 0;
  for (const std::string& id : SONDE_TRY(list_directory(ledger))) {
    std::optional<CacheEntry> entry = examine_entry(directory_, id);
    if (!entry) continue;
    total += entry->size;
    entries.push_back(std::move(*entry));
  }
  std::sort(entries.begin(), entries.end(), [](const CacheEntry& a, const CacheEntry& b) { return a.used < b.used; });
  for (const CacheEntry& entry : entries) {
    if (total <= bytes.value_or(limit_)) break;
    SONDE_TRY(remove_entry(entry));
    total -= entry.size;
  }
  return {};
}

}  // namespace sonde::symbols
