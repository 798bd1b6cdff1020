#include "recorded_files.h"

#include <sys/utsname.h>

#include <algorithm>

namespace sonde::symbols {
namespace {

bool is_set(std::string_view build_id) { return build_id.find_first_not_of('\0') != std::string_view::npos; }

bool is_marked_deleted(std::string_view path) { return without_deleted_mark(path).size() != path.size(); }

bool is_this_host(std::string_view hostname) {
  utsname host{};
  return ::uname(&host) == 0 && hostname == host.nodename;
}

}  // namespace

void RecordedFiles::take_new_entries() {
  for (; entries_taken_ < metadata_.build_ids.size(); ++entries_taken_) {
    const perfdata::BuildId& entry = metadata_.build_ids[entries_taken_];
    const bool is_kernel = entry.cpu_mode == PERF_RECORD_MISC_KERNEL && base_name(entry.path).starts_with("vmlinux");
    if (is_kernel) lists_vmlinux_ = true;
    const std::string path(is_kernel ? kKernelName : without_deleted_mark(entry.path));
    if (is_set(entry.id)) listed_[path].push_back({entry.id, is_marked_deleted(entry.path)});
  }
}

bool RecordedFiles::lists_vmlinux() {
  take_new_entries();
  return lists_vmlinux_;
}

// Each once, in the order of the list.
std::vector<std::string_view> RecordedFiles::listed_ids(std::string_view path, bool deleted) {
  take_new_entries();
  std::vector<std::string_view> ids;
  const auto found = listed_.find(std::string(path));
  if (found == listed_.end()) return ids;
  for (const Listed& entry : found->second) {
    // perf keeps the mark in its list, so there an entry without it is the file that took the deleted one's place.
    if (deleted && !entry.deleted && !metadata_.written_by_sonde()) continue;
    const auto is_same = [&](std::string_view id) { return same_build_id(id, entry.build_id); };
    if (std::none_of(ids.begin(), ids.end(), is_same)) ids.push_back(entry.build_id);
  }
  return ids;
}

std::string RecordedFiles::build_id_of(const perfdata::MapRecord& map, std::string_view path) {
  if (is_set(map.build_id)) return std::string(map.build_id);
  const std::vector<std::string_view> ids = listed_ids(path, /*deleted=*/false);
  return ids.empty() ? "" : std::string(ids.front());
}

const RecordedFiles::Present& RecordedFiles::present_at(std::string_view path) {
  const auto [entry, added] = present_.try_emplace(std::string(path));
  if (added && options_.this_machine && options_.symfs.empty() && is_this_host(metadata_.hostname)) {
    // Why it does not open is reported if the object is sampled.
    if (const auto file = ElfFile::open(entry->first)) entry->second = {(*file)->status(), (*file)->build_id()};
  }
  return entry->second;
}

RecordedFile RecordedFiles::file_of(const perfdata::MapRecord& map, std::string_view path) {
  const FileIdentity identity = FileIdentity::of(map);
  if (identity.changed_at) return {.identity = identity};
  if (is_set(map.build_id) || identity.inode == 0 || !path.starts_with('/')) return {build_id_of(map, path)};

  const std::vector<std::string_view> ids = listed_ids(path, is_marked_deleted(map.path));
  if (ids.size() == 1) return {std::string(ids.front())};
  const Present& present = present_at(path);
  const bool is_present = identity.is_inode_of(present.status);
  if (ids.empty()) {
    // Inodes can be compared only on one device. An overlay or a subvolume shows another than the kernel recorded.
    const bool replaced = !is_present && present.status.inode != 0 && identity.device == present.status.device;
    return replaced ? RecordedFile{.identity = identity} : RecordedFile{};
  }
  // Several builds were sampled at this path.
  const auto present_id =
      std::find_if(ids.begin(), ids.end(), [&](std::string_view id) { return same_build_id(id, present.build_id); });
  if (present_id == ids.end()) return {.identity = identity};
  if (is_present) return {std::string(*present_id)};
  if (ids.size() == 2) return {std::string(present_id == ids.begin() ? ids.back() : ids.front())};
  return {.identity = identity};
}

}  // namespace sonde::symbols
