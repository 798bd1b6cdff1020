// A recording of made-up tracepoints, to be given to an analysis or a script.
#pragma once

#include <string>
#include <vector>

#include "sonde/capture/description.h"
#include "sonde/perfdata/records.h"

namespace sonde::script {

class MadeUpTrace {
 public:
  // A field is a long, or with a name that has "name" or "comm" in it, 16 characters.
  uint32_t add_event(const std::string& system, const std::string& name, const std::vector<std::string>& fields) {
    const uint64_t id = metadata.events.size() + 1;
    std::string text = fmt::format("name: {}\nID: {}\nformat:\n", name, id);
    text += "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n";
    text += "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n";
    size_t offset = kCommonSize;
    for (const std::string& field : fields) {
      const bool is_text = field.find("name") != std::string::npos || field.find("comm") != std::string::npos;
      const size_t size = is_text ? kTextSize : sizeof(int64_t);
      text += fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:1;\n",
                          is_text ? fmt::format("char {}[{}]", field, size) : "long " + field, offset, size);
      offset += size;
    }
    tracing_.formats.push_back({system, text + "\nprint fmt: \"\"\n"});
    metadata.tracing_data = tracing_.encode();

    perfdata::Event event{.name = system + ':' + name, .ids = {id}};
    event.attr.type = PERF_TYPE_TRACEPOINT;
    event.attr.config = id;
    event.attr.sample_id_all = true;
    event.attr.sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
    metadata.events.push_back(event);
    return metadata.events.size() - 1;
  }

  void name(int32_t pid, std::string_view comm) {
    perfdata::append_comm(records, perfdata::SampleLayout(metadata.events[0].attr), {pid, pid, comm}, {pid, pid});
  }

  template <typename... Values>
  void hit(uint32_t event, int32_t pid, uint64_t time, Values... values) {
    std::string raw(kCommonSize, '\0');
    (append_value(raw, values), ...);
    perfdata::Sample sample{.pid = pid, .tid = pid, .cpu = 0, .time = time, .id = event + 1};
    sample.raw = raw;
    perfdata::SampleLayout(metadata.events[event].attr).append_sample(records, sample);
  }

  perfdata::Metadata metadata;
  std::string records;

 private:
  static constexpr size_t kCommonSize = 8;
  static constexpr size_t kTextSize = 16;

  static void append_value(std::string& raw, int number) { append_bytes(raw, int64_t{number}); }
  static void append_value(std::string& raw, std::string_view text) {
    raw.append(text).append(kTextSize - text.size(), '\0');
  }

  capture::TracingData tracing_;
};

}  // namespace sonde::script
