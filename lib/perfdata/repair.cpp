#include "sonde/perfdata/repair.h"

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/perfdata/writer.h"

namespace sonde::perfdata {
namespace {

// perf refuses a whole file for one attr bit that is newer than itself.
void drop_unknown_flags(perf_event_attr& attr) {
  attr.__reserved_1 = 0;
  attr.__reserved_2 = 0;
  attr.__reserved_3 = 0;
}

Metadata repaired_metadata(Metadata metadata, bool is_sound) {
  metadata.compression.reset();
  // Features that we do not decode may be cut, foreign, or about data that is left out, as AUX data is.
  std::erase_if(metadata.other_features, [&](const auto& feature) {
    const unsigned number = feature.first;
    const bool describes_machine = number == kFeatureCpuTopology || number == kFeatureNumaTopology ||
                                   number == kFeatureCaches || number == kFeatureHybridTopology;
    return number != kFeatureBranchStack && !(is_sound && describes_machine);
  });
  for (Event& event : metadata.events) {
    drop_unknown_flags(event.attr);
    // perf cannot open tracepoints without their formats. As raw events they keep their names, times and stacks.
    if (event.attr.type == PERF_TYPE_TRACEPOINT && metadata.tracing_data.empty()) event.attr.type = PERF_TYPE_RAW;
  }
  return metadata;
}

}  // namespace

Result<uint64_t> rewrite_recording(Reader& reader, const ReplacedFile& file, const Rewriting* rewriting) {
  if (reader.facts().swapped && !reader.metadata().tracing_data.empty())
    return fail("tracepoints from a machine of the other byte order cannot be rewritten")
        .with_hint("sonde reads the file as it is");
  Writer writer =
      SONDE_TRY(Writer::create(file, repaired_metadata(reader.metadata(), rewriting && !reader.facts().swapped)));
  const EventTable events(reader.metadata().events);
  const bool rounds_hold = !reader.metadata().other_features.contains(kFeatureDirectory);
  Progress progress("Repairing", reader.facts().size);
  uint64_t samples = 0;
  uint64_t first_time = UINT64_MAX;
  uint64_t last_time = 0;
  const auto belongs = [&](Record record) {
    if (record.type() == kRecordFinishedRound) return rounds_hold;
    if (record.type() != PERF_RECORD_SAMPLE) return !record_type_name(record.type()).empty();
    const uint32_t event = events.event_of(record);
    Sample sample;
    if (event == EventTable::kNoEvent || !events.layout(event).decode(record, sample)) return false;
    ++samples;
    first_time = std::min(first_time, sample.time);
    last_time = std::max(last_time, sample.time);
    return true;
  };
  for (;;) {
    const Chunk chunk = SONDE_TRY(reader.next());
    if (chunk.records.empty()) break;
    std::string kept;
    for_each_record(chunk.records, [&](Record record) {
      if (!belongs(record)) return;
      if (rewriting)
        rewriting->edit(record, kept);
      else
        kept += record.bytes();
    });
    SONDE_TRY(writer.write(kept));
    reader.release_pages();
    progress.update(reader.position());
  }
  writer.metadata().build_ids = reader.metadata().build_ids;
  writer.metadata().first_sample_time = first_time;
  writer.metadata().last_sample_time = last_time;
  if (rewriting) rewriting->finish(writer.metadata());
  SONDE_TRY(writer.finish());
  return samples;
}

}  // namespace sonde::perfdata
