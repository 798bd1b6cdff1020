#include "sonde/record/inject.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <ctime>

#include "jit_mapper.h"
#include "sonde/capture/description.h"
#include "sonde/perfdata/repair.h"
#include "sonde/record/object_collector.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/file_status.h"

namespace sonde::record {
namespace {

class Injector {
 public:
  Injector(const perfdata::Metadata& metadata, const InjectOptions& options)
      : options_(options), events_(metadata.events), ids_(options.known_ids) {
    for (const perfdata::BuildId& entry : metadata.build_ids) ids_.try_emplace(entry.path, entry.id);
    if (options.lists_sampled || options.lists_all)
      objects_.emplace(metadata.events, CollectorOptions{.fills_cache = false, .takes_all = options.lists_all});
  }

  void edit(perfdata::Record record, std::string& out) {
    const uint32_t event = events_.event_of(record);
    if (record.type() == perfdata::kRecordFinishedRound || event == perfdata::EventTable::kNoEvent) {
      if (objects_) objects_->end_round();
      out += record.bytes();
      return;
    }
    const perfdata::SampleLayout& layout = events_.layout(event);
    if (objects_) objects_->observe(record.bytes());
    if (options_.maps_jit_code && !jit_.pass(record, layout, out)) return;
    auto map =
        options_.identifies_maps && record.type() == PERF_RECORD_MMAP2 ? perfdata::decode_map(record) : std::nullopt;
    const std::string id = map && !map->kernel && map->build_id.empty() ? id_of(*map) : "";
    if (id.empty()) {
      out += record.bytes();
      return;
    }
    map->build_id = id;
    perfdata::append_map(out, layout, *map, layout.origin(record));
  }

  void add_build_ids(perfdata::Metadata& metadata) {
    std::vector<perfdata::BuildId> found;
    found.reserve(options_.known_ids.size());
    for (const auto& [path, id] : options_.known_ids) found.push_back({path, id});
    if (objects_) std::ranges::move(objects_->finish().build_ids, std::back_inserter(found));
    perfdata::Metadata host;
    capture::describe_host({}, host);
    const bool is_this_kernel = host.os_release == metadata.os_release && host.hostname == metadata.hostname;
    for (perfdata::BuildId& entry : found) {
      const bool is_of_kernel = entry.cpu_mode == PERF_RECORD_MISC_KERNEL || entry.path.starts_with('[');
      const bool is_listed = std::ranges::count(metadata.build_ids, entry.path, &perfdata::BuildId::path) > 0;
      if (!is_listed && (is_this_kernel || !is_of_kernel)) metadata.build_ids.push_back(std::move(entry));
    }
  }

  std::vector<Notice> notices() const { return jit_.notices(); }

 private:
  // Empty where the file that was mapped is not there any more, or has none.
  std::string id_of(const perfdata::MapRecord& map) {
    if (const auto known = ids_.find(map.path); known != ids_.end()) return known->second;
    const auto [entry, added] = ids_by_inode_.try_emplace({std::string(map.path), map.inode});
    if (!added) return entry->second;
    const std::string& path = entry->first.first;
    const auto status = symbols::regular_file_status(path);
    if (!status || status->inode != map.inode) return "";
    if (const auto file = symbols::ElfFile::open(path)) entry->second = (*file)->build_id();
    return entry->second;
  }

  const InjectOptions& options_;
  const perfdata::EventTable events_;
  std::map<std::string, std::string, std::less<>> ids_;  // by path
  std::map<std::pair<std::string, uint64_t>, std::string> ids_by_inode_;
  std::optional<ObjectCollector> objects_;
  JitMapper jit_;
};

}  // namespace

Status parse_known_build_ids(std::string_view text, InjectOptions& options) {
  constexpr size_t kMostDigits = 40;
  for (std::string_view path : split(text, ',')) {
    path = trim(path);
    const std::string_view digits = take_until(path, ' ');
    const bool is_hex =
        digits.size() % 2 == 0 && digits.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    if (!is_hex || digits.size() > kMostDigits || trim(path).empty())
      return fail("each is a build id in hex, a space and a path");
    options.known_ids[std::string(trim(path))] = absl::HexStringToBytes({digits.data(), digits.size()});
  }
  return {};
}

Result<uint64_t> inject(perfdata::Reader& reader, const ReplacedFile& file, const InjectOptions& options,
                        const Console& console) {
  if (reader.metadata().other_features.contains(perfdata::kFeatureAuxtrace))
    return fail("the recording has a processor trace, which would be lost").with_hint("use stock perf's inject for it");
  const perf_event_attr& first = reader.metadata().events.front().attr;
  if (options.maps_jit_code && (!first.use_clockid || first.clockid != CLOCK_MONOTONIC))
    return fail("--jit needs a recording on the JIT's clock")
        .with_hint("record with -k monotonic; sonde's own report needs neither");
  Injector injector(reader.metadata(), options);
  const perfdata::Rewriting rewriting{[&](perfdata::Record record, std::string& out) { injector.edit(record, out); },
                                      [&](perfdata::Metadata& metadata) { injector.add_build_ids(metadata); }};
  const uint64_t samples = SONDE_TRY(perfdata::rewrite_recording(reader, file, &rewriting));
  console.show(injector.notices());
  return samples;
}

}  // namespace sonde::record
