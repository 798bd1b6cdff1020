// The writing half of stored_counts.h.
#include <algorithm>
#include <cmath>
#include <set>

#include "count_records.h"
#include "sonde/base/text.h"
#include "sonde/stat/stored_counts.h"

namespace sonde::counting {
namespace {

void append_count_record(std::string& out, uint32_t type, std::string_view body) {
  perfdata::SampleLayout({}).append_record(out, type, 0, body, {});
}

int32_t cpu_of(const Count& count) { return parse_integer<int32_t>(count.place).value_or(-1); }

// One thread stands for all.
std::string maps_and_config(const Table& table) {
  constexpr uint16_t kListOfCpus = 0;
  enum : uint64_t { kAggregation, kInterval, kScale, kTerms };
  enum : uint64_t { kByCpu, kWhole };
  std::string records;
  append_count_record(records, perfdata::kRecordThreadMap,
                      std::string(bytes_of(uint64_t{1})).append(bytes_of(StoredThread{-1})));
  std::set<int32_t> cpus;
  for (const Count& count : table.counts) cpus.insert(cpu_of(count));
  std::string map(bytes_of(kListOfCpus));
  append_bytes(map, static_cast<uint16_t>(cpus.size()));
  for (const int32_t cpu : cpus) append_bytes(map, static_cast<uint16_t>(cpu));
  append_count_record(records, perfdata::kRecordCpuMap, map);
  const uint64_t millis = table.timestamp ? std::max<uint64_t>(std::llround(*table.timestamp * 1000), 1) : 0;
  const uint64_t config[] = {
      kTerms, kAggregation, table.aggregation == Aggregation::kCpu ? kByCpu : kWhole, kInterval, millis, kScale, 1};
  append_count_record(records, perfdata::kRecordStatConfig, bytes_of(config));
  return records;
}

}  // namespace

Result<CountStore> CountStore::open(const std::string& path, perfdata::Metadata metadata) {
  metadata.other_features[perfdata::kFeatureStat] = "";
  return CountStore(SONDE_TRY(ReplacedFile::open(path, ReplacedFile::Previous::kKeepAsOld, perfdata::kRecordingMode)),
                    std::move(metadata));
}

Status CountStore::begin(const Table& first) {
  std::string updates;
  for (size_t row = 0; row < first.counts.size(); ++row) {
    const Count& count = first.counts[row];
    // An event's rows are together, with their CPUs in order.
    const bool is_new =
        row == 0 || count.event != first.counts[row - 1].event || cpu_of(count) <= cpu_of(first.counts[row - 1]);
    const uint64_t id = metadata_.events.size() + (is_new ? 1 : 0);
    ids_.push_back(id);
    if (!is_new) continue;
    metadata_.events.push_back({count.attr, count.event, {id}});
    metadata_.events.back().attr.sample_type = PERF_SAMPLE_IDENTIFIER;
    // perf would want a tracepoint's format.
    if (count.attr.type == PERF_TYPE_TRACEPOINT) metadata_.events.back().attr.type = PERF_TYPE_RAW;
    const uint64_t of_unit[] = {kUpdateUnit, id}, of_scale[] = {kUpdateScale, id};
    append_count_record(updates, perfdata::kRecordEventUpdate, std::string(bytes_of(of_unit)) + count.unit + '\0');
    append_count_record(updates, perfdata::kRecordEventUpdate,
                        std::string(bytes_of(of_scale)).append(bytes_of(count.scale)));
  }
  sums_.resize(ids_.size());
  writer_.emplace(SONDE_TRY(perfdata::Writer::create(file_, metadata_)));
  SONDE_TRY(writer_->write(updates + maps_and_config(first)));
  return file_.commit();
}

Status CountStore::add(const Table& table) {
  if (!writer_) SONDE_TRY(begin(table));
  std::string records;
  for (size_t row = 0; row < ids_.size(); ++row) {
    const Count& count = table.counts[row];
    Total& sum = sums_[row];
    if (!table.timestamp) sum = {};
    sum.value += count.value.mean() * count.running_percent() / 100;  // its reader scales it again
    sum.enabled += std::llround(count.enabled.mean());
    sum.running += std::llround(count.running.mean());
    const StoredReading reading{ids_[row],   cpu_of(count), 0, static_cast<uint64_t>(std::llround(sum.value)),
                                sum.enabled, sum.running};
    append_count_record(records, perfdata::kRecordStat, bytes_of(reading));
  }
  const auto nanos =
      static_cast<uint64_t>(std::llround(table.timestamp.value_or(table.elapsed.mean()) * kNanosPerSecond));
  append_count_record(records, perfdata::kRecordStatRound,
                      bytes_of(StoredRound{table.timestamp ? StoredRound::kInterval : StoredRound::kFinal, nanos}));
  SONDE_TRY(writer_->write(records));
  return writer_->flush();
}

Status CountStore::finish(const Console& console) {
  if (!writer_) return {};
  SONDE_TRY(writer_->finish());
  return file_.finish(console);
}

}  // namespace sonde::counting
