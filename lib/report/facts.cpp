#include <map>

#include "sonde/base/escape.h"
#include "sonde/report/header.h"

namespace sonde::report {
namespace {

std::string record_type_label(uint32_t type) {
  const std::string_view name = perfdata::record_type_name(type);
  return name.empty() ? fmt::format("UNKNOWN_{}", type) : std::string(name);
}

void print_samples_of(std::string_view event, uint64_t count, Output& out) {
  out.print("{} stats:\n{:>16} events: {:10}\n", printable(event), "SAMPLE", count);
}

class RecordCounter : public replay::Consumer {
 public:
  void on_sample(const replay::Sample& sample) override { ++samples_[sample.event]; }
  void print(replay::Recording& recording, Output& out) const;
  void write_json(replay::Recording& recording, JsonWriter& json) const;

 private:
  std::map<uint32_t, uint64_t> samples_;  // by event
};

void RecordCounter::print(replay::Recording& recording, Output& out) const {
  print_record_counts(recording.reader().facts(), out);
  for (const auto& [event, count] : samples_) print_samples_of(recording.replay().event_name(event), count, out);
}

void RecordCounter::write_json(replay::Recording& recording, JsonWriter& json) const {
  json.key("records").begin_object();
  for (const auto& [type, count] : recording.reader().facts().record_counts) json.field(record_type_label(type), count);
  json.end_object().key("events").begin_array();
  for (const auto& [event, count] : samples_)
    json.begin_object().field("name", recording.replay().event_name(event)).field("samples", count).end_object();
  json.end_array();
}

}  // namespace

void print_record_counts(const perfdata::FileFacts& facts, Output& out) {
  const auto& counts = facts.record_counts;
  uint64_t total = 0;
  for (const auto& [type, count] : counts) total += count;
  out.print("\nAggregated stats:\n{:>16} events: {:10}\n", "TOTAL", total);
  for (const auto& [type, count] : counts)
    out.print("{:>16} events: {:10}  ({:4.1f}%)\n", record_type_label(type), count,
              100.0 * static_cast<double>(count) / static_cast<double>(total));
}

void print_sample_counts(const perfdata::Metadata& metadata, const std::map<uint32_t, uint64_t>& samples, Output& out) {
  for (const auto& [event, count] : samples) print_samples_of(metadata.events[event].name, count, out);
}

Status write_facts(replay::Recording& recording, FactsWanted wanted, Output& out) {
  RecordCounter counter;
  if (wanted.stats) SONDE_TRY(recording.play(counter));
  if (wanted.json) {
    JsonWriter json(out);
    write_header_json(recording.metadata(), json.begin_object().key("header"));
    if (wanted.stats) counter.write_json(recording, json);
    json.end_object();
    out.write("\n");
  } else {
    if (wanted.header) print_header(recording, out, wanted.topology);
    if (wanted.stats) counter.print(recording, out);
  }
  return {};
}

}  // namespace sonde::report
