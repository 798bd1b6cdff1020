// What a recording says about itself, in perf's words: --header and --stats.
#pragma once

#include <map>
#include <vector>

#include "sonde/base/json.h"
#include "sonde/base/output.h"
#include "sonde/replay/recording.h"

namespace sonde::output {

void print_header(replay::Recording& recording, Output& out);
void write_header_json(replay::Recording& recording, JsonWriter& json);

class RecordCounter : public replay::Consumer {
 public:
  void on_sample(const replay::Sample& sample) override { ++samples_[sample.event]; }
  void print(replay::Recording& recording, Output& out) const;
  void write_json(replay::Recording& recording, JsonWriter& json) const;

 private:
  std::map<uint32_t, uint64_t> samples_;  // by event
};

}  // namespace sonde::output
