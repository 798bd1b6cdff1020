#include "sonde/replay/object_collector.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/replay/sample_unwinder.h"
#include "sonde/symbols/object_store.h"

namespace sonde::replay {
namespace {

constexpr unsigned kPageBits = 12;
// Reading kallsyms takes tens of milliseconds, once per kernel. A shorter recording would notice even that.
constexpr uint64_t kLongEnoughForKallsyms = kNanosPerSecond / 4;
constexpr std::string_view kKernelPath = "[kernel.kallsyms]";

using PageRanges = std::vector<std::pair<uint64_t, uint64_t>>;

void add_range(PageRanges& ranges, const perfdata::MapRecord& map) {
  const std::pair range{map.start >> kPageBits, (map.start + map.length - 1) >> kPageBits};
  if (ranges.empty() || ranges.back() != range) ranges.push_back(range);
}

// Processes are not told apart, which at worst keeps an object that was not sampled.
bool any_sampled(const PageRanges& ranges, const std::vector<uint64_t>& sorted_pages) {
  return std::any_of(ranges.begin(), ranges.end(), [&](const auto& range) {
    const auto page = std::lower_bound(sorted_pages.begin(), sorted_pages.end(), range.first);
    return page != sorted_pages.end() && *page <= range.second;
  });
}

std::string path_of_descriptor(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

// These names are chosen by the programs being watched, so nothing but a regular file is opened for reading.
UniqueFd open_if_regular(int folder, const std::string& path, int flags = 0) {
  const UniqueFd handle(::openat(folder, path.c_str(), O_PATH | O_CLOEXEC | flags));
  struct stat info {};
  if (!handle || ::fstat(handle.get(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
  return open_file(path_of_descriptor(handle.get()), O_RDONLY).value_or({});
}

std::string build_id_of(int fd) {
  const auto file = symbols::ElfFile::open(path_of_descriptor(fd));
  return file ? (*file)->build_id().substr(0, 20) : "";
}

void keep_first_failure(Status& first, Status next) {
  if (first) first = std::move(next);
}

}  // namespace

ObjectCollector::ObjectCollector(const std::vector<perfdata::Event>& events)
    : events_(events), started_(monotonic_nanos()) {
  stacks_are_copied_ = std::any_of(events.begin(), events.end(), [](auto& event) { return carries_stack(event.attr); });
  rlimit limit{};
  descriptors_left_ = ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? std::min<rlim_t>(limit.rlim_cur / 4, 4096) : 0;
}

void ObjectCollector::note_address(uint64_t address) {
  const uint64_t page = address >> kPageBits;
  if (std::exchange(recent_pages_[page % recent_pages_.size()], page) != page) pages_.insert(page);
}

void ObjectCollector::observe(std::string_view records) {
  perfdata::Sample sample;
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() == PERF_RECORD_SAMPLE) {
      const uint32_t event = events_.event_of(record);
      if (event == perfdata::EventTable::kNoEvent || !events_.layout(event).decode(record, sample)) return;
      note_address(sample.ip);
      for (size_t index = 0; index < sample.callchain.size(); ++index) note_address(sample.callchain[index]);
    } else if (record.type() == PERF_RECORD_MMAP || record.type() == PERF_RECORD_MMAP2) {
      if (const auto map = perfdata::decode_map(record); map && map->executable) note_map(*map);
    }
  });
}

void ObjectCollector::note_map(const perfdata::MapRecord& map) {
  if (!map.kernel && symbols::is_anonymous_mapping(map.path)) return note_jit(map);
  const std::string path(map.kernel && map.path.starts_with(kKernelPath) ? kKernelPath
                                                                         : symbols::without_deleted_mark(map.path));
  const auto [entry, added] = candidates_.try_emplace({path, std::string(map.build_id), map.inode});
  Candidate& candidate = entry->second;
  if (added) candidate = {path, std::string(map.build_id), map.kernel};
  add_range(candidate.pages, map);
  if (!candidate.file && !map.kernel && path.starts_with('/') && descriptors_left_ > 0) hold_file(candidate, map);
}

// Holding the file open also keeps it through a rebuild during the recording.
void ObjectCollector::hold_file(Candidate& candidate, const perfdata::MapRecord& map) {
  std::vector<std::string> paths =
      symbols::paths_through_process(map.pid, candidate.path, map.start, map.start + map.length);
  paths.insert(paths.begin(), candidate.path);
  for (const std::string& path : paths) {
    UniqueFd file = open_if_regular(AT_FDCWD, path);
    struct stat info {};
    if (!file || ::fstat(file.get(), &info) != 0) continue;
    const bool identified = map.build_id.empty() ? map.inode == 0 || map.inode == info.st_ino
                                                 : symbols::same_build_id(build_id_of(file.get()), map.build_id);
    // overlayfs can give a mapping another inode than its path has, but this link leads to the mapped file itself.
    if (!identified && path.find("/map_files/") == std::string::npos) continue;
    candidate.file = std::move(file);
    --descriptors_left_;
    return;
  }
}

void ObjectCollector::note_jit(const perfdata::MapRecord& map) {
  const auto [entry, added] = jits_.try_emplace(map.pid);
  Jit& jit = entry->second;
  add_range(jit.pages, map);
  if (!added || descriptors_left_ == 0) return;
  jit.map_name = base_name(symbols::perf_map_path_inside(map.pid));
  jit.folder = open_file(fmt::format("/proc/{}/root/tmp", map.pid), O_PATH | O_DIRECTORY | O_NOFOLLOW).value_or({});
  descriptors_left_ -= static_cast<bool>(jit.folder);
}

// A JIT's list has no build id, so it gets one from its contents.
void ObjectCollector::collect_jit_file(const std::string& path, int fd, symbols::BuildIdCache& cache,
                                       Collected& collected) {
  const auto content = Mapping::of_file(path_of_descriptor(fd));
  if (!content || content->size() == 0) return;
  std::string id;
  append_bytes(id, uint64_t{std::hash<std::string_view>()(content->bytes())});
  append_bytes(id, uint64_t{std::hash<std::string_view>()(path)});
  append_bytes(id, static_cast<uint32_t>(content->size()) | 1U << 31);
  if (!cache.contains(id, "map")) keep_first_failure(collected.cached, cache.add_file(id, path, "map", fd));
  collected.build_ids.push_back({path, id});
}

void ObjectCollector::collect(Candidate& candidate, symbols::BuildIdCache* cache, Collected& collected) {
  const std::string& path = candidate.path;
  std::string& id = candidate.build_id;
  const bool is_kernel = path == kKernelPath, is_vdso = path == "[vdso]";
  // With no descriptor to spare earlier, the file at the path will do if it is still the same.
  const UniqueFd late = candidate.file || id.empty() ? UniqueFd() : open_if_regular(AT_FDCWD, path);
  const int fd = late && symbols::same_build_id(build_id_of(late.get()), id) ? late.get() : candidate.file.get();
  if (id.empty() && is_kernel) id = symbols::running_kernel_build_id();
  if (id.empty() && candidate.kernel) id = symbols::running_module_build_id(symbols::module_name(path));
  if (id.empty() && fd >= 0) id = build_id_of(fd);
  if (id.empty() && is_vdso)
    if (const auto vdso = symbols::ElfFile::from_memory(std::string(symbols::own_vdso()), path))
      id = (*vdso)->build_id();
  if (id.size() < 2) return;
  collected.build_ids.push_back(
      {path, id, static_cast<uint16_t>(candidate.kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER)});

  const std::string_view role = is_kernel ? "kallsyms" : is_vdso ? "vdso" : "elf";
  if (!cache || cache->contains(id, role)) return;
  if (is_vdso) keep_first_failure(collected.cached, cache->add_bytes(id, path, role, symbols::own_vdso()));
  if (fd >= 0) keep_first_failure(collected.cached, cache->add_file(id, path, role, fd));
  if (is_kernel && monotonic_nanos() - started_ >= kLongEnoughForKallsyms) {
    const std::string kallsyms = read_file("/proc/kallsyms").value_or("");
    // Without the privilege every address reads as 0, and such a copy would hide a good one later.
    if (kallsyms.find("\nf") != std::string::npos || kallsyms.find("\nc") != std::string::npos)
      keep_first_failure(collected.cached, cache->add_bytes(id, path, role, kallsyms));
  }
}

ObjectCollector::Collected ObjectCollector::finish(bool fill_cache) {
  Collected collected;
  std::optional<symbols::BuildIdCache> cache;
  if (fill_cache) {
    auto opened = symbols::BuildIdCache::open(symbols::default_cache_directory());
    if (opened)
      cache = opened.take();
    else
      collected.cached = opened.take_error();
  }
  std::vector<uint64_t> pages(pages_.begin(), pages_.end());
  std::sort(pages.begin(), pages.end());
  for (auto& [identity, candidate] : candidates_) {
    if (symbols::is_jitdump_path(candidate.path)) {
      if (cache && candidate.file) collect_jit_file(candidate.path, candidate.file.get(), *cache, collected);
    } else if (any_sampled(candidate.pages, pages) || (stacks_are_copied_ && !candidate.kernel)) {
      collect(candidate, cache ? &*cache : nullptr, collected);
    }
  }
  for (const auto& [pid, jit] : jits_) {
    if (!cache || !any_sampled(jit.pages, pages)) continue;
    const std::string path = fmt::format("/tmp/perf-{}.map", pid);
    const bool seen_alive = jit.folder && !jit.map_name.empty();
    if (const UniqueFd file =
            open_if_regular(seen_alive ? jit.folder.get() : AT_FDCWD, seen_alive ? jit.map_name : path, O_NOFOLLOW))
      collect_jit_file(path, file.get(), *cache, collected);
  }
  if (cache) keep_first_failure(collected.cached, cache->trim());
  return collected;
}

}  // namespace sonde::replay
