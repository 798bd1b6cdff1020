// linux.process_stats: which process each thread belongs to, and how much memory each process has.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sonde/perfetto/trace_store.h"
#include "sonde/timeline/task_directory.h"
#include "sonde/timeline/trace.h"

namespace sonde::perfetto {

class ProcessSource {
 public:
  ProcessSource(ProcessStatsConfig config, TraceStore& store, std::optional<tracefs::Tracefs> tracefs)
      : config_(config), store_(store), directory_(std::move(tracefs)) {}

  const ProcessStatsConfig& config() const { return config_; }
  void start();
  // Notices the tasks that the event mentions.
  void observe(const timeline::Event& event);
  // Describes the tasks noticed since the last call.
  void describe_noticed();
  void poll_memory();
  void finish();

 private:
  using MemoryValues = std::vector<std::pair<proto::ProcessMemory, int64_t>>;

  static MemoryValues memory_of(int32_t pid);
  // A new name may mean a new program. `name` is empty where the event has none.
  void notice(int32_t tid, std::string_view name, uint64_t time);
  void describe(const std::set<int32_t>& tids, uint64_t time);
  void describe_all();

  ProcessStatsConfig config_;
  TraceStore& store_;
  timeline::TaskDirectory directory_;
  absl::flat_hash_map<int32_t, std::string> names_;
  std::set<int32_t> noticed_;
  uint64_t noticed_at_ = 0;
  absl::flat_hash_map<int32_t, MemoryValues> last_memory_;
};

// Its words, or for a kernel thread nothing.
std::vector<std::string> command_line_of(int32_t pid);

}  // namespace sonde::perfetto
