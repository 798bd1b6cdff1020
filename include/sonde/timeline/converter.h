// Merges traces and recordings into one file: what `sonde convert` does for the formats that have a time axis.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sonde/base/console.h"
#include "sonde/base/input.h"
#include "sonde/base/replaced_file.h"
#include "sonde/timeline/perf_import.h"
#include "sonde/timeline/write.h"

namespace sonde::timeline {

struct ConverterOptions {
  TraceWriter write;
  SampleSink* samples = nullptr;  // null for a format that has no place for them
  replay::Filter filter;          // for the traces; a recording applies its own as it is replayed
  std::string time_ranges;        // for both, since the state at the start of a range depends on what came before
};

class Converter {
 public:
  // An earlier file of that name stays as it is until finish() has written everything.
  Converter(ConverterOptions options, ReplacedFile file);
  Converter(const Converter&) = delete;

  // ftrace text, systrace HTML or trace.dat.
  Status add_trace(Input input);
  Status add_recording(const std::shared_ptr<replay::Recording>& recording, const std::string& name, bool inlined);
  // Says on the console what was written, and what is missing from it.
  Status finish(std::string_view title, const Console& console);

 private:
  Status apply_filter();
  bool admits(const Event& event);
  bool admits_thread(int32_t tid, std::string_view name);

  ConverterOptions options_;
  ReplacedFile file_;
  Output out_;
  Trace trace_;
  std::vector<replay::TimeRange> times_of_recordings_;
  std::vector<Notice> notices_;  // about the conversion, and so no part of the result
  uint64_t samples_ = 0;
  bool has_traces_ = false;
};

// Whether it is for the perf.data reader, which also knows bundles and names other binary formats.
bool is_for_recording_reader(const Input& input);

}  // namespace sonde::timeline
