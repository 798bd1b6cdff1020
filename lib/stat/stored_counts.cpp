// The reading half of stored_counts.h.
#include "sonde/stat/stored_counts.h"

#include <algorithm>
#include <map>

#include "count_records.h"
#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/stat/rows.h"

namespace sonde::counting {
namespace {

struct StoredCounts {
  struct Round : StoredRound {
    std::vector<std::pair<uint32_t, StoredReading>> readings;  // with their events
  };
  std::vector<capture::Event> events;
  std::vector<int64_t> threads;
  std::vector<Round> rounds;
};

void take_event_update(ByteReader body, const perfdata::EventTable& table, StoredCounts& stored) {
  const uint64_t what = body.u64();
  const uint32_t event = table.event_with_id(body.u64());
  if (event == perfdata::EventTable::kNoEvent) return;
  if (what == kUpdateUnit) stored.events[event].unit = until_nul(body.rest());
  if (what == kUpdateScale && body.remaining() >= sizeof(double))
    stored.events[event].scale = load<double>(body.rest().data());
}

Result<StoredCounts> load_counts(perfdata::Reader& reader) {
  while (!SONDE_TRY(reader.next()).records.empty()) continue;
  StoredCounts stored;
  for (const perfdata::Event& event : reader.metadata().events) stored.events.push_back({event.name, event.attr});
  const perfdata::EventTable table(reader.metadata().events);
  StoredCounts::Round round{};
  perfdata::for_each_record(reader.facts().count_records, [&](perfdata::Record record) {
    ByteReader body(record.body());
    if (record.type() == perfdata::kRecordEventUpdate) take_event_update(body, table, stored);
    if (record.type() == perfdata::kRecordThreadMap)
      for (body.skip(sizeof(uint64_t)); body.remaining() >= sizeof(StoredThread);)
        stored.threads.push_back(load<StoredThread>(body.bytes(sizeof(StoredThread)).data()).tid);
    if (record.type() == perfdata::kRecordStat && body.remaining() >= sizeof(StoredReading)) {
      const auto reading = load<StoredReading>(body.rest().data());
      if (const uint32_t event = table.event_with_id(reading.id); event != perfdata::EventTable::kNoEvent)
        round.readings.emplace_back(event, reading);
    }
    if (record.type() != perfdata::kRecordStatRound) return;
    round.kind = body.u64();
    round.nanos = body.u64();
    stored.rounds.push_back(std::exchange(round, {}));
  });
  if (stored.rounds.empty())
    return fail("the file holds no counts").with_hint("'sonde stat record' stores them; 'sonde report' shows samples");
  return stored;
}

class CountTabulator {
 public:
  CountTabulator(const StoredCounts& stored, bool by_cpu) : stored_(stored), by_cpu_(by_cpu) {}

  // Since the round before.
  Result<Table> table_of(const StoredCounts::Round& round) {
    std::map<std::pair<uint32_t, int32_t>, Total> totals;  // by event and CPU
    for (const auto& [event, reading] : round.readings) {
      const StoredReading& now = reading;  // clang 14 cannot capture a binding
      if (by_cpu_ && now.cpu < 0) return fail("the counts were not stored by CPU").with_hint("record with -a -A");
      StoredReading& before = latest_[{event, now.cpu, now.thread}];
      const auto moved = [&](uint64_t StoredReading::*field) {
        return now.*field - std::min(now.*field, before.*field);
      };
      totals[{event, by_cpu_ ? now.cpu : -1}].add(moved(&StoredReading::value), moved(&StoredReading::enabled),
                                                  moved(&StoredReading::running));
      before = now;
    }
    Table table{.aggregation = by_cpu_ ? Aggregation::kCpu : Aggregation::kGlobal};
    for (const auto& [where, total] : totals) {
      Count& count = table.counts.emplace_back(row_for(stored_.events[where.first]));
      if (by_cpu_) count.place = std::to_string(where.second);
      count.add_run(total);
    }
    table.elapsed.add(static_cast<double>(round.nanos - std::min(round.nanos, latest_nanos_)) / kNanosPerSecond);
    if (round.kind == StoredRound::kInterval) table.timestamp = static_cast<double>(round.nanos) / kNanosPerSecond;
    latest_nanos_ = round.nanos;
    return table;
  }

 private:
  const StoredCounts& stored_;
  const bool by_cpu_;
  std::map<std::tuple<uint32_t, int32_t, uint32_t>, StoredReading> latest_;  // by event, CPU and thread
  uint64_t latest_nanos_ = 0;
};

}  // namespace

bool has_stored_counts(const perfdata::Reader& reader) {
  bool found = false;
  perfdata::for_each_record(reader.facts().count_records,
                            [&](perfdata::Record record) { found |= record.type() == perfdata::kRecordStatConfig; });
  return found;
}

Result<std::vector<Table>> read_stored_counts(perfdata::Reader& reader, bool by_cpu) {
  const StoredCounts stored = SONDE_TRY(load_counts(reader));
  CountTabulator tabulator(stored, by_cpu);
  std::vector<Table> tables;
  for (const StoredCounts::Round& round : stored.rounds)
    if (tables.empty() || round.kind == StoredRound::kInterval) tables.push_back(SONDE_TRY(tabulator.table_of(round)));
  return tables;
}

Status print_stored_readings(perfdata::Reader& reader, Output& out) {
  const StoredCounts stored = SONDE_TRY(load_counts(reader));
  out.print("{:3} {:>8} {:>15} {:>15} {:>15} {:>15} EVENT\n", "CPU", "THREAD", "VAL", "ENA", "RUN", "TIME");
  for (const StoredCounts::Round& round : stored.rounds)
    for (const auto& [event, reading] : round.readings)
      out.print("{:3} {:8} {:15} {:15} {:15} {:15} {}\n", reading.cpu,
                reading.thread < stored.threads.size() ? stored.threads[reading.thread] : -1, reading.value,
                reading.enabled, reading.running, round.nanos, printable(stored.events[event].name));
  return {};
}

}  // namespace sonde::counting
