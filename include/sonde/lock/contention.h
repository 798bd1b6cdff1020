// `sonde lock contention`: from the events of our program, or the kernel's own that perf records, to a table.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "sonde/lock/table.h"
#include "sonde/script/analysis.h"

namespace sonde::lock {

struct ContentionOptions {
  TableStyle style;
  bool json = false;
  size_t most_rows_kept = 16384;  // as in perf
  // A wait counts if it passes each list that is not empty.
  std::vector<std::string> types, locks, functions;
};

class Contention : public script::Analysis {
 public:
  explicit Contention(ContentionOptions options = {}) : options_(std::move(options)), table_(options_.most_rows_kept) {}

  Status settle_recording(record::RecorderOptions& recorder, bool has_command) const override;
  Status take_operands(const std::vector<std::string>& /*operands*/) override { return {}; }
  Status begin(replay::Replay& replay) override;
  void on_sample(const replay::Sample& sample) override;
  void on_record(perfdata::Record record, const replay::Sample& when) override;
  Status print(Output& out) override;

 private:
  // A wait, as far as it is known.
  struct Wait {
    uint64_t address = 0, began = 0, duration = 0;
    uint32_t flags = 0;
    bool succeeded = true;
    uint64_t device = 0, inode = 0, offset = 0;  // of a futex in shared memory
    std::vector<replay::FrameId> stack;
  };
  struct Release {
    uint64_t address;
    int32_t tid;
    Releaser by;
  };
  using Tracepoint = std::optional<script::RecordedTracepoint>;

  void take_wait(const replay::Sample& sample);
  void take_release(const replay::Sample& sample);
  void take_beginning(const replay::Sample& sample);
  void take_end(const replay::Sample& sample);
  std::optional<Release> release_of(const Wait& wait, int32_t tid);
  void count(const Wait& wait, const replay::Sample& sample);
  bool is_wanted(const Wait& wait, std::string_view type, const replay::Sample& sample) const;
  std::string lock_name(const Wait& wait, const replay::Sample& sample) const;
  Row& row_of(const Wait& wait, std::string_view type, const replay::Sample& sample, const Release* release);

  ContentionOptions options_;
  Table table_;
  replay::Replay* replay_ = nullptr;
  Tracepoint wait_, release_, beginning_, end_;
  absl::flat_hash_map<int32_t, Release> releases_;  // by the thread that is woken
  absl::flat_hash_map<int32_t, Wait> under_way_;    // by thread, or for an idle one by CPU
};

}  // namespace sonde::lock
