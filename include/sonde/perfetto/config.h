// The part of Perfetto's TraceConfig that sonde can record, from its text or binary form.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/output.h"
#include "sonde/base/result.h"

namespace sonde::perfetto {

constexpr uint64_t kDefaultBufferSize = uint64_t{32} << 20;

struct BufferConfig {
  uint64_t size = kDefaultBufferSize;
  bool discard = false;  // when full, drop the newest instead of the oldest
  std::string name;
};

// Every linux.ftrace source of a config, merged.
struct FtraceConfig {
  size_t buffer = 0;
  std::vector<std::string> events;  // as written: "sched/sched_switch", "sched_switch" or "sched/*"
  std::vector<std::string> categories;
  std::vector<int> tids;
  uint64_t buffer_kb = 0;  // 0 to choose
  uint64_t drain_period_ms = 100;
  bool markers = false, compact_sched = true, symbolize = false, generic_events = true;
};

struct ProcessStatsConfig {
  size_t buffer = 0;
  bool scan_at_start = false, thread_names = false, on_demand = true;
  uint64_t poll_ms = 0;
};

struct SysStatsConfig {
  enum Poll { kMeminfo, kVmstat, kStat, kDevfreq, kCpufreq, kBuddyinfo, kDiskstat, kPsi, kThermal, kCpuidle };
  enum StatCounter : uint32_t { kCpuTimes = 1, kIrqCounts = 2, kSoftirqCounts = 3, kForkCount = 4 };

  size_t buffer = 0;
  std::map<Poll, uint64_t> periods_ms;
  std::vector<uint32_t> meminfo, vmstat, stat;  // Perfetto's numbers; none for all
};

struct PerfConfig {
  enum class UserFrames { kNone, kDwarf, kFramePointers };

  size_t buffer = 0;
  std::string event = "cpu-clock", filter, name;  // the event in perf's syntax
  uint64_t frequency = 10, period = 0;
  bool stacks = false, kernel_frames = false;
  UserFrames user_frames = UserFrames::kDwarf;
  std::vector<int> cpus, pids, excluded_pids;
  std::vector<std::string> commands, excluded_commands;
  uint64_t ring_pages = 0, read_period_ms = 100;

  // Whether the scope takes in a thread of this process. A kernel thread has no command line.
  bool admits(int pid, const std::vector<std::string>& command_line, std::string_view thread_name) const;
};

struct Config {
  std::vector<BufferConfig> buffers;
  uint64_t duration_ms = 0;
  bool write_into_file = false;
  uint64_t file_write_period_ms = 5000, max_file_size = 0;
  std::string output_path;

  std::optional<FtraceConfig> ftrace;
  std::vector<ProcessStatsConfig> process_stats;
  std::vector<SysStatsConfig> sys_stats;
  std::optional<size_t> system_info;  // its buffer
  std::vector<PerfConfig> perf;

  std::vector<Notice> warnings;  // one for each source or field that will be ignored

  bool records_anything() const;
};

// `name` is for messages. Nothing here needs privileges or looks at the kernel.
Result<Config> parse_config(std::string_view bytes, bool is_text, std::string_view name);
// An event or an atrace category, as the command line takes them.
void add_event_or_category(std::string_view word, Config& config);
// Whether it is the name by which a config asks for what applications write to trace_marker.
bool is_marker_event(std::string_view event);
void print_plan(const Config& config, Output& out);

// The kernel's events behind an atrace category; none for one that only Android's user space writes, and nothing for a
// name that is no category.
std::optional<std::vector<std::string_view>> category_events(std::string_view category);

}  // namespace sonde::perfetto
