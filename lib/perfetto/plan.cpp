// What --check prints.
#include "polls.h"
#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/perfetto/config.h"

namespace sonde::perfetto {
namespace {

void print_ftrace_plan(const FtraceConfig& ftrace, Output& out) {
  out.print("linux.ftrace, to buffer {}: {} events\n", ftrace.buffer, ftrace.events.size());
  for (const std::string& event : ftrace.events) out.print("  event {}\n", printable(event));
  for (const std::string& category : ftrace.categories) {
    const auto events = category_events(category).value_or(std::vector<std::string_view>());
    out.print("  category {}: {}\n", printable(category),
              events.empty() ? "no kernel events" : join({events.begin(), events.end()}, " "));
  }
  if (ftrace.markers) out.write("  applications' markers\n");
  if (ftrace.symbolize) out.write("  kernel addresses as names\n");
  if (ftrace.buffer_kb != 0) out.print("  {} for each CPU\n", format_size(ftrace.buffer_kb << 10));
}

std::string_view user_frames_name(PerfConfig::UserFrames frames) {
  if (frames == PerfConfig::UserFrames::kDwarf) return "unwound";
  if (frames == PerfConfig::UserFrames::kFramePointers) return "frame pointers";
  return "none";
}

void print_perf_plan(const PerfConfig& perf, Output& out) {
  out.print("linux.perf, to buffer {}: {} {}\n", perf.buffer, printable(perf.event),
            perf.period != 0 ? fmt::format("every {}", perf.period) : fmt::format("at {} Hz", perf.frequency));
  if (perf.stacks)
    out.print("  user frames: {}; kernel frames: {}\n", user_frames_name(perf.user_frames),
              perf.kernel_frames ? "yes" : "none");
}

}  // namespace

void print_plan(const Config& config, Output& out) {
  out.print("duration: {}\n", config.duration_ms != 0 ? fmt::format("{} ms", config.duration_ms)
                                                      : "until a signal, or the command's end");
  out.print("written: {}\n",
            config.write_into_file ? fmt::format("every {} ms", config.file_write_period_ms) : "at the end");
  if (config.max_file_size != 0) out.print("largest file: {}\n", format_size(config.max_file_size));
  for (size_t i = 0; i < config.buffers.size(); ++i)
    out.print("buffer {}: {}, dropping the {} when full\n", i, format_size(config.buffers[i].size),
              config.buffers[i].discard ? "newest" : "oldest");
  if (config.ftrace) print_ftrace_plan(*config.ftrace, out);
  for (const ProcessStatsConfig& stats : config.process_stats) {
    out.print("linux.process_stats, to buffer {}\n", stats.buffer);
    if (stats.scan_at_start) out.write("  all processes at the start\n");
    if (stats.poll_ms != 0) out.print("  memory every {} ms\n", stats.poll_ms);
  }
  for (const SysStatsConfig& stats : config.sys_stats) {
    out.print("linux.sys_stats, to buffer {}\n", stats.buffer);
    for (const PollField& field : kPollFields)
      if (stats.periods_ms.contains(field.poll))
        out.print("  {} every {} ms\n", field.name(), stats.periods_ms.at(field.poll));
  }
  if (config.system_info) out.print("linux.system_info, to buffer {}\n", *config.system_info);
  for (const PerfConfig& perf : config.perf) print_perf_plan(perf, out);
}

}  // namespace sonde::perfetto
