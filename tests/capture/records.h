// Made-up records, and a sink that keeps what it is given.
#pragma once

#include <string>
#include <vector>

#include "sonde/capture/record_layout.h"

namespace sonde::capture {

constexpr uint64_t kTestSampleType =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;

struct KeepingSink : RecordSink {
  Status write(std::string_view bytes) override {
    perfdata::for_each_record(bytes, [&](perfdata::Record record) { records.emplace_back(record.bytes()); });
    return {};
  }
  Status end_round() override { return ++rounds, Status(); }
  Status finish() override { return finished = true, Status(); }

  std::vector<std::string> records;
  int rounds = 0;
  bool finished = false;
};

inline std::string make_record(uint32_t type, uint16_t misc, std::string_view body, const Origin& origin) {
  std::string record;
  RecordLayout(kTestSampleType).append(record, type, misc, body, origin);
  return record;
}

inline std::string make_sample(const Origin& origin, std::string_view rest = "", uint64_t period = 1) {
  std::string record;
  RecordLayout(kTestSampleType).append_sample(record, PERF_RECORD_MISC_USER, 0x1000, origin, period, rest);
  return record;
}

// FORK or EXIT.
inline std::string make_task(uint32_t type, int32_t pid, int32_t tid, int32_t parent, uint64_t time) {
  const int32_t body[] = {pid, parent, tid, parent, 0, 0};
  return make_record(type, 0, bytes_of(body), {pid, tid, time});
}

}  // namespace sonde::capture
