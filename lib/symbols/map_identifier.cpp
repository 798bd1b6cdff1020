#include "sonde/symbols/map_identifier.h"

#include <algorithm>
#include <chrono>

#include "file_identity.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/object_store.h"

namespace sonde::symbols {
namespace {

// The two clocks drift apart by less than one part in this many.
constexpr uint64_t kClockDrift = 1000;
// How far the records' clocks may differ between CPUs.
constexpr int64_t kClockSkew = kNanosPerMilli;

struct MappedFile {
  UniqueFd fd;  // none where the file was not found
  FileStatus status;
  bool replaced = false;  // not found, and another file has its path
};

bool lacks_identity(const perfdata::MapRecord& map) {
  return map.executable && !map.kernel && map.inode != 0 && map.path.starts_with('/') &&
         !is_anonymous_mapping(map.path) && !is_jitdump_path(without_deleted_mark(map.path)) &&
         FileIdentity::of(map).changed_at == 0;
}

MappedFile find_mapped_file(const perfdata::MapRecord& map) {
  const FileIdentity identity = FileIdentity::of(map);
  const std::string_view path = without_deleted_mark(map.path);
  std::vector<std::string> candidates = paths_through_process(map.pid, path, map.start, map.start + map.length);
  candidates.emplace(candidates.begin(), path);
  MappedFile found;
  for (const std::string& candidate : candidates) {
    auto fd = open_regular_file(candidate);
    if (!fd) continue;
    const auto status = FileStatus::of(fd->get());
    if (!status) continue;
    if (identity.is_inode_of(*status)) return {fd.take(), *status};
    // An overlay or a subvolume shows another device than the kernel recorded, and then its inodes may differ too.
    if (candidate.ends_with(path) && status->device == identity.device) found.replaced = true;
  }
  return found;
}

// GNU ld leaves symbols' names out of the build id, so renaming a function can give another build with the same id.
bool shares_its_id_with_another_build(const ElfFile& mapped, const std::string& path) {
  const std::string_view names = mapped.section(".strtab");
  if (names.empty()) return false;
  const auto present = ElfFile::open(path);
  if (!present || (*present)->build_id() != mapped.build_id()) return false;
  const FileStatus& status = (*present)->status();
  if (status.device == mapped.status().device && status.inode == mapped.status().inode) return false;
  return (*present)->section(".strtab") != names;
}

int64_t wall_clock_nanos() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

std::string cache_key_by_change_time(const perfdata::MapRecord& map) {
  const FileIdentity identity = FileIdentity::of(map);
  return identity.changed_at > FileIdentity::kLost ? identity.cache_key() : "";
}

// A record was made before it was seen, so each gives a bound on the lead. The tightest is kept, less the drift.
void MapIdentifier::note_record_time(uint64_t time) {
  if (time == 0) return;
  const uint64_t now = monotonic_nanos();
  auto lead = static_cast<int64_t>(now - time);
  if (clock_lead_) lead = std::min(lead, *clock_lead_ + static_cast<int64_t>((now - lead_measured_at_) / kClockDrift));
  clock_lead_ = lead;
  lead_measured_at_ = now;
}

// True only where that is certain. Records made from /proc have no time, and tell of the present.
bool MapIdentifier::changed_after(const FileStatus& file, uint64_t record_time) const {
  if (record_time == 0 || !clock_lead_) return false;
  const int64_t least_record_age = static_cast<int64_t>(monotonic_nanos() - record_time) - *clock_lead_ - kClockSkew;
  // Deleting a file sets its change time, and a file server's clock can be ahead of ours.
  const int64_t change_age = wall_clock_nanos() - (file.deleted ? file.modified_at : file.changed_at);
  return change_age >= 0 && change_age < least_record_age;
}

bool MapIdentifier::append_identified(perfdata::MapRecord map, const perfdata::SampleLayout& layout,
                                      const perfdata::Origin& origin) {
  const MappedFile file = find_mapped_file(map);
  if (!file.fd && !file.replaced) return false;
  std::string build_id;
  if (!file.fd || changed_after(file.status, origin.time)) {
    map.inode_generation = FileIdentity::field_for(FileIdentity::kLost);
  } else {
    const std::string path(without_deleted_mark(map.path));
    const auto elf = ElfFile::from_descriptor(file.fd.get(), path);
    if (!elf) return false;  // then it has no names to lend
    if (!shares_its_id_with_another_build(**elf, path)) build_id = (*elf)->build_id().substr(0, kRecordedBuildIdSize);
    map.build_id = build_id;
    map.inode_generation = FileIdentity::field_for(file.status.changed_at);
  }
  perfdata::append_map(copy_, layout, map, origin);
  return true;
}

std::string_view MapIdentifier::identify(std::string_view records, const perfdata::EventTable& events) {
  const auto layout_of = [&](perfdata::Record record) {
    const uint32_t event = events.event_of(record);
    return event == perfdata::EventTable::kNoEvent ? nullptr : &events.layout(event);
  };
  std::vector<perfdata::Record> maps;
  std::optional<perfdata::Record> last;
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() < PERF_RECORD_MAX) last = record;
    if (record.type() == PERF_RECORD_MMAP2 && !(record.misc() & PERF_RECORD_MISC_MMAP_BUILD_ID)) maps.push_back(record);
  });
  if (const perfdata::SampleLayout* layout = last ? layout_of(*last) : nullptr)
    note_record_time(layout->time_of(*last));

  copy_.clear();
  const char* uncopied = records.data();
  for (const perfdata::Record record : maps) {
    const std::optional<perfdata::MapRecord> map = perfdata::decode_map(record);
    const perfdata::SampleLayout* layout = layout_of(record);
    if (!map || !layout || !lacks_identity(*map)) continue;
    copy_.append(uncopied, record.data);
    if (!append_identified(*map, *layout, layout->origin(record))) copy_ += record.bytes();
    uncopied = record.data + record.size();
  }
  if (copy_.empty()) return records;
  copy_.append(uncopied, records.data() + records.size());
  return copy_;
}

}  // namespace sonde::symbols
