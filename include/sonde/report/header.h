// What a recording says about itself, in perf's words: --header and --stats.
#pragma once

#include <string>

#include "sonde/base/json.h"
#include "sonde/base/output.h"
#include "sonde/replay/recording.h"

namespace sonde::report {

void print_header(replay::Recording& recording, Output& out, bool with_topology = false);

struct EventListStyle {
  bool attributes = false, rates = false, groups = false, tracepoint_fields = false;
};
// All of `sonde evlist`.
void print_event_list(replay::Replay& replay, const EventListStyle& style, Output& out);
void write_header_json(const perfdata::Metadata& metadata, JsonWriter& json);

// A line for each of the main facts, for the browser's 'i' key.
std::string describe_recording(const perfdata::Metadata& metadata);

// All that --header-only and --stats print.
struct FactsWanted {
  bool header = false;
  bool stats = false;  // which reads the whole file
  bool json = false;
  bool topology = false;  // in the header
};
// The counts of records by type, once the file has been read.
void print_record_counts(const perfdata::FileFacts& facts, Output& out);
// `samples` is by event.
void print_sample_counts(const perfdata::Metadata& metadata, const std::map<uint32_t, uint64_t>& samples, Output& out);
Status write_facts(replay::Recording& recording, FactsWanted wanted, Output& out);

}  // namespace sonde::report
