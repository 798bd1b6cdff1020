#include "sonde/record/object_collector.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "sonde/base/kallsyms.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/replay/sample_unwinder.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/map_identifier.h"
#include "sonde/symbols/object_store.h"

namespace sonde::record {
namespace {

constexpr unsigned kPageBits = 12;
constexpr size_t kLongestBuildId = 20;
constexpr std::string_view kKernelPath = "[kernel.kallsyms]";
constexpr std::string_view kVdsoPath = "[vdso]";
// An object holds a descriptor, and those run out long before memory does.
constexpr size_t kNotesPerObject = 512;
constexpr rlim_t kMostDescriptors = 4096;

std::string build_id_of(int fd) {
  const auto file = symbols::ElfFile::open(path_of_descriptor(fd));
  return file ? (*file)->build_id().substr(0, kLongestBuildId) : "";
}

// 0 where it is unknown.
int64_t modification_time_of(int fd) {
  const auto status = symbols::FileStatus::of(fd);
  return status ? status->modified_at : 0;
}

std::string own_vdso_build_id() {
  const auto vdso = symbols::ElfFile::from_memory(std::string(symbols::own_vdso()), std::string(kVdsoPath));
  return vdso ? (*vdso)->build_id() : "";
}

bool process_exists(int32_t pid) { return pid <= 0 || ::kill(pid, 0) == 0 || errno != ESRCH; }

}  // namespace

ObjectCollector::ObjectCollector(const std::vector<perfdata::Event>& events, CollectorOptions options)
    : events_(events), options_(std::move(options)), started_(monotonic_nanos()) {
  stacks_are_copied_ =
      std::any_of(events.begin(), events.end(), [](const auto& event) { return replay::carries_stack(event.attr); });
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0)
    descriptors_left_ = std::min(limit.rlim_cur / 4, kMostDescriptors);
}

void ObjectCollector::observe(std::string_view records) {
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() == PERF_RECORD_SAMPLE) {
      note_sample(record);
    } else if (record.type() == PERF_RECORD_MMAP || record.type() == PERF_RECORD_MMAP2) {
      const std::optional<perfdata::MapRecord> map = perfdata::decode_map(record);
      if (map && map->executable) note_map(*map, events_.layout(0).time_of(record));
    } else {
      note_task(record);
    }
  });
}

void ObjectCollector::note_sample(perfdata::Record record) {
  const uint32_t event = events_.event_of(record);
  perfdata::Sample sample;
  if (event == perfdata::EventTable::kNoEvent || !events_.layout(event).decode(record, sample)) return;
  note_address(sample.ip);
  for (size_t index = 0; index < sample.callchain.size(); ++index) note_address(sample.callchain[index]);
}

void ObjectCollector::note_address(uint64_t address) {
  const uint64_t page = address >> kPageBits;
  uint64_t& recent = recent_pages_[page % recent_pages_.size()];
  if (recent == page) return;
  recent = page;
  if (pages_.insert(page).second) ++notes_;
}

void ObjectCollector::note_task(perfdata::Record record) {
  const auto renew = [&](int32_t pid) {
    Process& process = processes_[pid];
    process.renewed_at = std::max(process.renewed_at, events_.layout(0).time_of(record));
    ++notes_;
  };
  if (record.type() == PERF_RECORD_COMM && (record.misc() & PERF_RECORD_MISC_COMM_EXEC)) {
    if (const auto comm = perfdata::decode_comm(record)) renew(comm->pid);
    return;
  }
  if (record.type() != PERF_RECORD_FORK && record.type() != PERF_RECORD_EXIT) return;
  const std::optional<perfdata::TaskRecord> task = perfdata::decode_task(record);
  if (!task || task->pid != task->tid) return;
  if (record.type() == PERF_RECORD_FORK) {
    forks_.push_back({events_.layout(0).time_of(record), task->parent_pid, task->pid});
    renew(task->pid);
  } else {
    processes_[task->pid].has_exited = true;
    ++notes_;
  }
  processes_[task->pid].tidyings_absent = 0;
}

void ObjectCollector::note_map(const perfdata::MapRecord& map, uint64_t time) {
  const uint64_t last_address = map.start + map.length - 1;
  std::shared_ptr<Candidate> object = candidate_for(map);
  const bool may_be_generated = object->kind == Kind::kFile && object->build_id.empty();
  processes_[map.pid].ranges.push_back({std::move(object), map.start >> kPageBits, last_address >> kPageBits, time});
  ++notes_;
  // Some JITs write their code to a file, and name it in a perf map all the same.
  if (may_be_generated) note_map({.pid = map.pid, .start = map.start, .length = map.length, .path = "//anon"}, time);
}

std::shared_ptr<ObjectCollector::Candidate> ObjectCollector::candidate_for(const perfdata::MapRecord& map) {
  Candidate fresh{Kind::kFile, std::string(symbols::without_deleted_mark(map.path)), std::string(map.build_id)};
  if (map.kernel && map.path.starts_with(kKernelPath))
    fresh = {Kind::kKernel, std::string(kKernelPath)};
  else if (map.kernel)
    fresh.kind = Kind::kModule;
  else if (symbols::is_anonymous_mapping(map.path))
    fresh = {Kind::kPerfMap, fmt::format("/tmp/perf-{}.map", map.pid)};
  else if (symbols::is_jitdump_path(fresh.path))
    fresh.kind = Kind::kJitDump;
  else if (fresh.path == kVdsoPath)
    fresh.kind = Kind::kVdso;
  fresh.own_key = symbols::cache_key_by_change_time(map);
  // Stacks that are stored as they are may lead through any object, and a jitdump is mapped only as a marker.
  const bool holds_code = fresh.kind == Kind::kFile || fresh.kind == Kind::kVdso;
  fresh.sampled = (holds_code && (stacks_are_copied_ || options_.takes_all)) || fresh.kind == Kind::kJitDump;

  const Identity identity = fresh.kind == Kind::kPerfMap
                                ? Identity{fresh.path, "", 0, 0, 0}
                                : Identity{fresh.path, fresh.build_id, map.device, map.inode, map.inode_generation};
  std::shared_ptr<Candidate>& known = candidates_[identity];
  if (!known) {
    known = std::make_shared<Candidate>(std::move(fresh));
    notes_ += kNotesPerObject;
    if (known->kind == Kind::kPerfMap) hold_jit_folder(*known, map.pid);
  }
  const bool is_file = known->kind == Kind::kFile || known->kind == Kind::kJitDump;
  if (is_file && !known->file && known->path.starts_with('/')) hold_file(*known, map);
  return known;
}

// Holding the file open also keeps it through a rebuild during the recording.
void ObjectCollector::hold_file(Candidate& candidate, const perfdata::MapRecord& map) {
  if (descriptors_left_ == 0) return;
  std::vector<std::string> paths =
      symbols::paths_through_process(map.pid, candidate.path, map.start, map.start + map.length);
  paths.insert(paths.begin(), candidate.path);
  for (const std::string& path : paths) {
    UniqueFd file = symbols::open_if_regular(AT_FDCWD, path);
    struct stat info {};
    if (!file || ::fstat(file.get(), &info) != 0) continue;
    const bool identified = map.build_id.empty() ? map.inode == 0 || map.inode == info.st_ino
                                                 : symbols::same_build_id(build_id_of(file.get()), map.build_id);
    // overlayfs can give a mapping another inode than its path has, but this link leads to the mapped file itself.
    if (!identified && path.find("/map_files/") == std::string::npos) continue;
    candidate.modified_at = modification_time_of(file.get());
    candidate.file = std::move(file);
    --descriptors_left_;
    return;
  }
}

void ObjectCollector::hold_jit_folder(Candidate& candidate, int32_t pid) {
  if (descriptors_left_ == 0) return;
  candidate.map_name = base_name(symbols::perf_map_path_inside(pid));
  auto folder = open_file(fmt::format("/proc/{}/root/tmp", pid), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (!folder) return;  // it has exited already, so its map can only be looked for in our own /tmp
  candidate.file = folder.take();
  --descriptors_left_;
}

void ObjectCollector::end_round() {
  // Late records must have come by the next tidying. And even a quiet recording lets go of deleted files in the end.
  constexpr size_t kFewestRounds = 3;
  constexpr size_t kMostRounds = 3000;
  ++rounds_;
  if (rounds_ >= kMostRounds || (rounds_ >= kFewestRounds && notes_ >= options_.notes_between_tidyings)) tidy();
}

void ObjectCollector::tidy() {
  mark_sampled();
  apply_forks();
  for (auto& [pid, process] : processes_) drop_useless_ranges(process);
  forget_exited_processes();
  evict_unmapped();
  if (cache_ && *cache_) note_outcome((*cache_)->trim());

  earlier_pages_.assign(pages_.begin(), pages_.end());
  pages_.clear();
  recent_pages_.fill(0);
  notes_ = 0;
  rounds_ = 0;
}

void ObjectCollector::mark_sampled() {
  std::vector<uint64_t> pages = earlier_pages_;
  pages.insert(pages.end(), pages_.begin(), pages_.end());
  std::sort(pages.begin(), pages.end());
  for (const auto& [pid, process] : processes_) {
    for (const Range& range : process.ranges) {
      const auto page = std::lower_bound(pages.begin(), pages.end(), range.first_page);
      if (page != pages.end() && *page <= range.last_page) range.object->sampled = true;
    }
  }
}

// A child may outlive its parent, and be sampled in what the parent mapped. Each fork is applied by two tidyings, as
// the record of such a map may come later than that of the fork.
void ObjectCollector::apply_forks() {
  std::sort(forks_.begin(), forks_.end(), [](const Fork& a, const Fork& b) { return a.time < b.time; });
  for (const Fork& fork : forks_) {
    const auto parent = processes_.find(fork.parent);
    const auto child = processes_.find(fork.child);
    if (parent == processes_.end() || child == processes_.end() || parent == child) continue;
    for (const Range& range : parent->second.ranges)
      if (range.time <= fork.time && !range.object->sampled)
        child->second.ranges.push_back({range.object, range.first_page, range.last_page, fork.time});
  }
  std::erase_if(forks_, [](const Fork& fork) { return fork.applied; });
  for (Fork& fork : forks_) fork.applied = true;
}

// A range serves to find out whether its object is sampled. After that, one is kept for an object that must wait.
void ObjectCollector::drop_useless_ranges(Process& process) {
  std::vector<Range>& ranges = process.ranges;
  std::erase_if(ranges, [&](const Range& range) {
    return range.time < process.renewed_at_settled || (range.object->sampled && !range.object->is_stored_last());
  });
  process.renewed_at_settled = process.renewed_at;

  const auto place = [](const Range& range) {
    return range.object->sampled ? std::tuple(range.object.get(), uint64_t{0}, uint64_t{0})
                                 : std::tuple(range.object.get(), range.first_page, range.last_page);
  };
  std::sort(ranges.begin(), ranges.end(), [&](const Range& a, const Range& b) {
    return place(a) != place(b) ? place(a) < place(b) : a.time > b.time;
  });
  const auto same_place = [&](const Range& a, const Range& b) { return place(a) == place(b); };
  ranges.erase(std::unique(ranges.begin(), ranges.end(), same_place), ranges.end());
}

// An EXIT record may be lost, or be for a first thread whose others run on, so the system is asked too. Without the
// record we wait far longer, since what we are given may be far behind the system.
void ObjectCollector::forget_exited_processes() {
  constexpr unsigned kTidyingsAfterExit = 2;
  constexpr unsigned kTidyingsWithoutExit = 32;
  for (auto& [pid, process] : processes_)
    process.tidyings_absent = process_exists(pid) ? 0 : process.tidyings_absent + 1;
  absl::erase_if(processes_, [](const auto& entry) {
    const Process& process = entry.second;
    return process.tidyings_absent >= (process.has_exited ? kTidyingsAfterExit : kTidyingsWithoutExit);
  });
}

void ObjectCollector::evict_unmapped() {
  for (auto entry = candidates_.begin(); entry != candidates_.end();) {
    if (entry->second.use_count() > 1) {
      ++entry;
      continue;
    }
    Candidate& candidate = *entry->second;
    if (candidate.sampled) store(candidate);
    if (candidate.file) ++descriptors_left_;
    entry = candidates_.erase(entry);
  }
}

symbols::BuildIdCache* ObjectCollector::cache() {
  if (!options_.fills_cache) return nullptr;
  if (!cache_) cache_.emplace(symbols::BuildIdCache::open(options_.cache_directory));
  if (*cache_) return &**cache_;
  note_outcome(cache_->error());
  return nullptr;
}

void ObjectCollector::note_outcome(Status outcome) {
  if (first_failure_.ok()) first_failure_ = std::move(outcome);
}

void ObjectCollector::store(Candidate& candidate) {
  if (candidate.kind == Kind::kJitDump) {
    if (candidate.file) store_jit_file(candidate.path, candidate.file.get());
  } else if (candidate.kind == Kind::kPerfMap) {
    const bool seen_alive = candidate.file && !candidate.map_name.empty();
    const UniqueFd file = seen_alive ? symbols::open_if_regular(candidate.file.get(), candidate.map_name, O_NOFOLLOW)
                                     : symbols::open_if_regular(AT_FDCWD, candidate.path, O_NOFOLLOW);
    if (file) store_jit_file(candidate.path, file.get());
  } else {
    store_object(candidate);
  }
}

// A JIT's list has no build id, so it gets one from its contents.
void ObjectCollector::store_jit_file(const std::string& path, int fd) {
  constexpr uint32_t kTopBit = 1U << 31;  // an id that ends in zeros would pass for a shorter one
  if (!cache()) return;
  const auto content = Mapping::of_file(path_of_descriptor(fd));
  if (!content || content->size() == 0) return;
  std::string id;
  append_bytes(id, uint64_t{std::hash<std::string_view>()(content->bytes())});
  append_bytes(id, uint64_t{std::hash<std::string_view>()(path)});
  append_bytes(id, static_cast<uint32_t>(content->size()) | kTopBit);
  if (!cache()->contains(id, "map")) note_outcome(cache()->add_file(id, path, "map", fd));
  // Readers look it up by its path, so where a process id was used twice, the later list stands.
  const auto earlier = stored_.lower_bound({path, ""});
  if (earlier != stored_.end() && earlier->first.first == path) stored_.erase(earlier);
  stored_[{path, id}] = PERF_RECORD_MISC_USER;
}

void ObjectCollector::store_object(Candidate& candidate) {
  const std::string& path = candidate.path;
  std::string& id = candidate.build_id;
  // With no descriptor to spare earlier, the file at the path will do if it is still the same.
  const UniqueFd late = candidate.file || id.empty() ? UniqueFd() : symbols::open_if_regular(AT_FDCWD, path);
  int fd = late && symbols::same_build_id(build_id_of(late.get()), id) ? late.get() : candidate.file.get();
  if (id.empty() && candidate.kind == Kind::kKernel) id = symbols::running_kernel_build_id();
  if (id.empty() && candidate.kind == Kind::kModule) id = symbols::running_module_build_id(symbols::module_name(path));
  if (id.empty() && candidate.kind == Kind::kVdso) id = own_vdso_build_id();
  if (id.empty() && path.starts_with("/memfd:") && build_id_of(fd).empty()) return;  // a JIT's, which it writes to
  // Holding a file open does not keep it from being overwritten in place.
  if (candidate.file && modification_time_of(fd) != candidate.modified_at &&
      (id.empty() || !candidate.own_key.empty() || !symbols::same_build_id(build_id_of(fd), id))) {
    if (cache() && (id.size() < 2 || !cache()->contains(id, "elf"))) note_outcome(fail("{} was overwritten", path));
    fd = -1;
  }
  if (id.empty() && fd >= 0) id = build_id_of(fd);
  if (id.size() < 2) return;  // the cache names a folder by the first byte, and an entry by the rest
  if (!candidate.own_key.empty()) {
    // It shares its build id with another build, whose entry it must not take.
    if (cache() && !cache()->contains(candidate.own_key, "elf") && fd >= 0)
      note_outcome(cache()->add_file(candidate.own_key, path, "elf", fd));
    return;
  }
  const bool in_kernel = candidate.kind == Kind::kKernel || candidate.kind == Kind::kModule;
  stored_[{path, id}] = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

  if (!cache()) return;
  if (candidate.kind == Kind::kKernel)
    store_kallsyms(candidate);
  else if (candidate.kind == Kind::kVdso && !cache()->contains(id, "vdso"))
    note_outcome(cache()->add_bytes(id, path, "vdso", symbols::own_vdso()));
  else if (candidate.kind != Kind::kVdso && !cache()->contains(id, "elf") && fd >= 0)
    note_outcome(cache()->add_file(id, path, "elf", fd));
}

void ObjectCollector::store_kallsyms(const Candidate& kernel) {
  // Reading it takes tens of milliseconds, once per kernel. A shorter recording would notice even that.
  constexpr uint64_t kLongEnough = kNanosPerSecond / 4;
  if (cache()->contains(kernel.build_id, "kallsyms") || monotonic_nanos() - started_ < kLongEnough) return;
  // Without the privilege every address reads as 0, and such a copy would hide a good one later.
  if (!read_kernel_text_start()) return;
  auto text = read_file(kKallsymsPath);
  note_outcome(text ? cache()->add_bytes(kernel.build_id, kernel.path, "kallsyms", *text) : text.take_error());
}

ObjectCollector::Collected ObjectCollector::finish() {
  mark_sampled();
  for (const auto& [identity, candidate] : candidates_)
    if (candidate->sampled) store(*candidate);
  if (cache()) note_outcome(cache()->trim());
  Collected collected{{}, std::move(first_failure_)};
  for (const auto& [name, cpu_mode] : stored_) collected.build_ids.push_back({name.first, name.second, cpu_mode});
  return collected;
}

size_t ObjectCollector::footprint() const {
  size_t count = pages_.size() + earlier_pages_.size() + candidates_.size() + processes_.size() + forks_.size();
  for (const auto& [pid, process] : processes_) count += process.ranges.size();
  return count;
}

}  // namespace sonde::record
