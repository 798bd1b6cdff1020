// Made-up records, and a sink that keeps what it is given.
#pragma once

#include <sys/mman.h>

#include <string>
#include <vector>

#include "sonde/capture/sink.h"

namespace sonde::record {

using perfdata::Origin;

constexpr uint64_t kTestSampleType =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;

struct KeepingSink : capture::RecordSink {
  Status write(std::string_view bytes) override {
    perfdata::for_each_record(bytes, [&](perfdata::Record record) { records.emplace_back(record.bytes()); });
    return {};
  }
  Status end_round() override {
    ++rounds;
    return {};
  }
  Status finish() override {
    finished = true;
    return {};
  }
  size_t count(uint32_t type) const {
    size_t found = 0;
    for (const std::string& record : records)
      if (perfdata::Record{record.data()}.type() == type) ++found;
    return found;
  }

  std::vector<std::string> records;
  int rounds = 0;
  bool finished = false;
};

inline perfdata::Event test_event(uint64_t more_fields = 0) {
  perfdata::Event event{.name = "cpu-clock", .ids = {1}};
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.sample_type = kTestSampleType | more_fields;
  event.attr.sample_id_all = true;
  return event;
}

inline perfdata::SampleLayout test_layout(uint64_t more_fields = 0) {
  return perfdata::SampleLayout(test_event(more_fields).attr);
}

inline std::string make_record(uint32_t type, uint16_t misc, std::string_view body, const Origin& origin) {
  std::string record;
  test_layout().append_record(record, type, misc, body, origin);
  return record;
}

inline perfdata::Sample sample_from(const Origin& origin, uint64_t ip = 0x1000) {
  perfdata::Sample sample{.misc = PERF_RECORD_MISC_USER, .pid = origin.pid, .tid = origin.tid};
  sample.ip = ip;
  sample.time = origin.time;
  sample.id = origin.id;
  return sample;
}

inline std::string encoded(const perfdata::SampleLayout& layout, const perfdata::Sample& sample) {
  std::string record;
  layout.append_sample(record, sample);
  return record;
}

inline std::string make_sample(const Origin& origin, uint64_t ip = 0x1000) {
  return encoded(test_layout(), sample_from(origin, ip));
}

// FORK or EXIT.
inline std::string make_task(uint32_t type, int32_t pid, int32_t tid, int32_t parent, uint64_t time) {
  const int32_t body[] = {pid, parent, tid, parent, 0, 0};
  return make_record(type, 0, bytes_of(body), {pid, tid, time});
}

inline std::string make_map(int32_t pid, uint64_t start, uint64_t length, std::string_view path, uint64_t time = 0,
                            std::string_view build_id = "") {
  perfdata::MapRecord map{.pid = pid, .tid = pid, .start = start, .length = length, .build_id = build_id, .path = path};
  map.protection = PROT_READ | PROT_EXEC;
  std::string record;
  perfdata::append_map(record, test_layout(), map, {pid, pid, time});
  return record;
}

inline std::string make_comm(int32_t pid, std::string_view name, uint64_t time = 0, bool by_exec = false) {
  std::string record;
  perfdata::append_comm(record, test_layout(), {pid, pid, name}, {pid, pid, time});
  if (by_exec) perfdata::set_misc(record.data(), PERF_RECORD_MISC_COMM_EXEC);
  return record;
}

}  // namespace sonde::record
