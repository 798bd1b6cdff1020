// A recording that a test makes record by record. Its code is a JIT's, so a map file can give it any names.
#pragma once

#include <fcntl.h>

#include <map>
#include <random>
#include <string>
#include <vector>

#include "sonde/perfdata/writer.h"
#include "sonde/replay/recording.h"
#include "test_support.h"

namespace sonde::testing {

// Sets the number of workers for as long as it lives.
class WithThreads {
 public:
  explicit WithThreads(unsigned count) { ::setenv("SONDE_THREADS", std::to_string(count).c_str(), 1); }
  WithThreads(const WithThreads&) = delete;
  ~WithThreads() { ::unsetenv("SONDE_THREADS"); }
};

class MadeRecording {
 public:
  static constexpr uint64_t kCode = 0x100000, kFunctionSize = 0x100, kCodeSize = 0x100000;

  explicit MadeRecording(const std::string& event = "cpu-clock")
      : metadata{.events = {{attr(), event, {1}}}, .hostname = "host"}, layout(attr()) {}

  static perf_event_attr attr() {
    return {.type = PERF_TYPE_SOFTWARE,
            .size = sizeof(perf_event_attr),
            .config = PERF_COUNT_SW_CPU_CLOCK,
            .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                           PERF_SAMPLE_CALLCHAIN,
            .exclude_kernel = 1,
            .sample_id_all = 1};
  }

  // Names a process, and maps the code that address() names.
  void start(int32_t pid, std::string_view comm) {
    rename(pid, pid, comm);
    map(pid, kCode, kCodeSize, "//anon");
    pids_.push_back(pid);
  }
  void rename(int32_t pid, int32_t tid, std::string_view comm) {
    perfdata::append_comm(records, layout, {pid, tid, comm}, next(pid, tid));
  }
  void map(int32_t pid, uint64_t start, uint64_t length, std::string_view path, std::string_view build_id = "") {
    perfdata::append_map(records, layout,
                         {.pid = pid, .tid = pid, .start = start, .length = length, .build_id = build_id, .path = path},
                         next(pid, pid));
  }
  // FORK or EXIT.
  void task(uint32_t type, const perfdata::TaskRecord& task) {
    std::string body(bytes_of(task));
    append_bytes(body, time);
    layout.append_record(records, type, 0, body, next(task.pid, task.tid));
  }
  uint64_t address(const std::string& function) {
    return functions_.try_emplace(function, kCode + functions_.size() * kFunctionSize).first->second;
  }
  void sample_at(int32_t pid, int32_t tid, std::vector<uint64_t> leaf_first, uint64_t period = 1) {
    perfdata::Sample sample{PERF_RECORD_MISC_USER, pid, tid, cpu, leaf_first.at(0), next(pid, tid).time};
    sample.period = period;
    leaf_first.insert(leaf_first.begin(), PERF_CONTEXT_USER);
    sample.callchain = perfdata::Words::of(leaf_first);
    layout.append_sample(records, sample);
  }
  void sample(int32_t pid, const std::vector<std::string>& root_first, uint64_t period = 1) {
    std::vector<uint64_t> leaf_first;
    for (const std::string& function : root_first) leaf_first.insert(leaf_first.begin(), address(function) + 4);
    sample_at(pid, pid, leaf_first, period);
  }
  void end_round() { records += perfdata::finished_round_record(); }

  // Enough for several batches: processes that come, are renamed and map files, with stacks that often tie.
  void add_busy_machine(unsigned seed) {
    std::mt19937 random(seed);
    for (int step = 0; step < 15'000; ++step) {
      if (step % 1500 == 0) start(100 + step / 1500, "job" + std::to_string(step % 4));
      const int32_t pid = pids_[random() % pids_.size()];
      if (random() % 500 == 0) rename(pid, pid, "name" + std::to_string(random() % 5));
      if (random() % 500 == 0) map(pid, 0x1000, 0x1000, "/lib" + std::to_string(random() % 5));
      if (random() % 1000 == 0) end_round();
      std::vector<uint64_t> stack(1 + random() % 6);
      for (uint64_t& frame : stack)
        frame = random() % 20 ? address("f" + std::to_string(random() % 12)) + random() % 8 : 0xff0 + random() % 64;
      cpu = static_cast<int32_t>(random() % 4);
      sample_at(pid, pid, stack, 1 + random() % 2);
    }
  }

  symbols::SearchOptions search() const {
    std::string map;
    for (const auto& [name, start] : functions_) map += fmt::format("{:x} {:x} {}\n", start, kFunctionSize, name);
    for (const int32_t pid : pids_) folder_.write(fmt::format("tmp/perf-{}.map", pid), map);
    return {.symfs = folder_.path(), .this_machine = false};
  }
  // Each call makes a file of its own, so earlier ones stay open.
  std::unique_ptr<replay::Recording> open(replay::ReplayOptions options = {}, std::string_view times = "") {
    if (options.search.symfs.empty()) options.search = search();
    const std::string path = fmt::format("{}/{}.data", folder_.path(), ++files_);
    auto writer = must(perfdata::Writer::over(must(open_file(path, O_RDWR | O_CREAT)), path, metadata));
    must(writer.write(records));
    must(writer.finish());
    return must(replay::Recording::open(path, std::move(options), times));
  }

  perfdata::Metadata metadata;
  perfdata::SampleLayout layout;
  std::string records;
  uint64_t time = 1'000'000'000;  // of the last record; each is a microsecond later
  int32_t cpu = 0;

 private:
  perfdata::Origin next(int32_t pid, int32_t tid) {
    time += 1000;
    return {pid, tid, time, static_cast<uint32_t>(cpu)};
  }

  TempDir folder_;
  std::map<std::string, uint64_t> functions_;
  std::vector<int32_t> pids_;
  int files_ = 0;
};

}  // namespace sonde::testing
