// Names and numbers are those of Perfetto's protos/perfetto/config/perfetto_config.proto.
#include "sonde/perfetto/config.h"

#include <algorithm>
#include <cctype>

#include "counter_names.h"
#include "message.h"
#include "sonde/base/text.h"

namespace sonde::perfetto {
namespace {

std::vector<std::string> enum_names(std::string_view prefix, std::string_view words) {
  std::vector<std::string> names;
  for (const std::string_view word : split(words, ' '))
    for (char& c : names.emplace_back(std::string(prefix).append(word))) c = static_cast<char>(std::toupper(c));
  return names;
}

template <typename T>
void add_distinct(std::vector<T>& all, const T& item) {
  if (std::find(all.begin(), all.end(), item) == all.end()) all.push_back(item);
}

void add_ftrace_event(std::string_view event, FtraceConfig& ftrace) {
  add_distinct(ftrace.events, std::string(event));
  ftrace.markers |= event == "ftrace/print" || event == "print";
}

void add_category(const std::string& category, FtraceConfig& ftrace) {
  add_distinct(ftrace.categories, category);
  ftrace.markers = true;
}

BufferConfig read_buffer(Message message) {
  BufferConfig buffer{.size = message.number({"size_kb", 1}) << 10};
  if (buffer.size == 0) message.reject({"size_kb", 1}, "must be given, and more than 0, in each of buffers");
  buffer.discard = message.choice({"fill_policy", 4}, enum_names("", "UNSPECIFIED RING_BUFFER DISCARD")) == 2;
  buffer.name = message.text({"name", 7});
  message.report_unread();
  return buffer;
}

void read_ftrace(Message message, FtraceConfig& ftrace, Diagnostics& diagnostics) {
  for (const std::string& event : message.texts({"ftrace_events", 1})) add_ftrace_event(event, ftrace);
  for (const std::string& category : message.texts({"atrace_categories", 2})) add_category(category, ftrace);
  if (!message.texts({"atrace_apps", 3}).empty()) {
    ftrace.markers = true;
    diagnostics.warn_once("only Android can switch on atrace_apps; every marker that is written is recorded");
  }
  ftrace.buffer_kb = std::max(ftrace.buffer_kb, message.number({"buffer_size_kb", 10}));
  message.accept({"buffer_size_lower_bound", 27});
  if (const uint64_t period = message.number({"drain_period_ms", 11})) ftrace.drain_period_ms = period;
  Message compact = message.message({"compact_sched", 12});
  ftrace.compact_sched = compact.flag({"enabled", 1}, ftrace.compact_sched);
  compact.report_unread();
  ftrace.symbolize |= message.flag({"symbolize_ksyms", 13});
  ftrace.generic_events &= !message.flag({"disable_generic_events", 16});
  for (const int tid : message.integers({"tids_to_trace", 35})) add_distinct(ftrace.tids, tid);
  message.report_unread();
}

ProcessStatsConfig read_process_stats(Message message, size_t buffer) {
  constexpr uint64_t kShortestPoll = 100;
  const auto quirks =
      message.choices({"quirks", 1}, enum_names("", "QUIRKS_UNSPECIFIED DISABLE_INITIAL_DUMP DISABLE_ON_DEMAND"));
  ProcessStatsConfig stats{buffer, message.flag({"scan_all_processes_on_start", 2}),
                           message.flag({"record_thread_names", 3}), std::count(quirks.begin(), quirks.end(), 2) == 0,
                           message.number({"proc_stats_poll_ms", 4})};
  if (stats.poll_ms != 0) stats.poll_ms = std::max(stats.poll_ms, kShortestPoll);
  message.report_unread();
  return stats;
}

SysStatsConfig read_sys_stats(Message message, size_t buffer) {
  constexpr uint64_t kShortestPeriod = 10;
  constexpr FieldName kPeriods[] = {{"meminfo_period_ms", 1},   {"vmstat_period_ms", 3},  {"stat_period_ms", 5},
                                    {"devfreq_period_ms", 7},   {"cpufreq_period_ms", 8}, {"buddyinfo_period_ms", 9},
                                    {"diskstat_period_ms", 10}, {"psi_period_ms", 11},    {"thermal_period_ms", 12},
                                    {"cpuidle_period_ms", 13}};
  SysStatsConfig stats{.buffer = buffer};
  for (size_t poll = 0; poll < std::size(kPeriods); ++poll)
    if (const uint64_t period = message.number(kPeriods[poll]))
      stats.periods_ms[static_cast<SysStatsConfig::Poll>(poll)] = std::max(period, kShortestPeriod);
  stats.meminfo = message.choices({"meminfo_counters", 2}, enum_names("MEMINFO_", kMeminfoConfigNames), true);
  stats.vmstat = message.choices({"vmstat_counters", 4}, enum_names("VMSTAT_", kVmstatNames), true);
  stats.stat = message.choices({"stat_counters", 6},
                               enum_names("STAT_", "UNSPECIFIED CPU_TIMES IRQ_COUNTS SOFTIRQ_COUNTS FORK_COUNT"));
  message.report_unread();
  return stats;
}

void read_timebase(Message message, PerfConfig& perf) {
  constexpr std::string_view kCounters =
      "UNKNOWN_COUNTER SW_CPU_CLOCK SW_PAGE_FAULTS SW_TASK_CLOCK SW_CONTEXT_SWITCHES SW_CPU_MIGRATIONS "
      "SW_PAGE_FAULTS_MIN "
      "SW_PAGE_FAULTS_MAJ SW_ALIGNMENT_FAULTS SW_EMULATION_FAULTS HW_CPU_CYCLES HW_INSTRUCTIONS HW_CACHE_REFERENCES "
      "HW_CACHE_MISSES HW_BRANCH_INSTRUCTIONS HW_BRANCH_MISSES HW_BUS_CYCLES HW_STALLED_CYCLES_FRONTEND "
      "HW_STALLED_CYCLES_BACKEND HW_REF_CPU_CYCLES SW_DUMMY";
  constexpr std::string_view kEvents =
      "cpu-clock cpu-clock page-faults task-clock context-switches cpu-migrations minor-faults major-faults "
      "alignment-faults emulation-faults cycles instructions cache-references cache-misses branch-instructions "
      "branch-misses bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles dummy";
  if (const uint64_t frequency = message.number({"frequency", 2})) perf.frequency = frequency;
  perf.period = message.number({"period", 1}, 0, INT64_MAX);
  perf.event = split(kEvents, ' ')[message.choice({"counter", 4}, enum_names("", kCounters))];
  Message tracepoint = message.message({"tracepoint", 3});
  if (std::string name = tracepoint.text({"name", 1}); !name.empty()) {
    std::replace(name.begin(), name.end(), '/', ':');
    perf.event = std::move(name);
  }
  perf.filter = tracepoint.text({"filter", 2});
  tracepoint.report_unread();
  // Ignoring it would sample something else.
  if (message.has({"raw_event", 5}))
    message.reject({"raw_event", 5}, "is not supported", "use counter or tracepoint, or 'sonde record -e'");
  std::string modifiers;
  for (const uint32_t modifier :
       message.choices({"modifiers", 12}, enum_names("",
                                                     "UNKNOWN_EVENT_MODIFIER EVENT_MODIFIER_COUNT_USERSPACE "
                                                     "EVENT_MODIFIER_COUNT_KERNEL EVENT_MODIFIER_COUNT_HYPERVISOR")))
    if (modifier != 0) modifiers += "ukh"[modifier - 1];
  perf.name = message.text({"name", 10});
  if (perf.name.empty()) perf.name = perf.event;
  if (!modifiers.empty()) perf.event += ':' + modifiers;
  message.accept({"timestamp_clock", 11});  // samples are always on the trace's own clock
  message.report_unread();
}

// The older fields of PerfEventConfig have the same names as Scope's, and numbers 3 higher.
void read_scope(Message& message, uint32_t first_number, PerfConfig& perf) {
  for (const int pid : message.integers({"target_pid", first_number})) add_distinct(perf.pids, pid);
  for (const std::string& name : message.texts({"target_cmdline", first_number + 1})) add_distinct(perf.commands, name);
  for (const int pid : message.integers({"exclude_pid", first_number + 2})) add_distinct(perf.excluded_pids, pid);
  for (const std::string& name : message.texts({"exclude_cmdline", first_number + 3}))
    add_distinct(perf.excluded_commands, name);
}

PerfConfig read_perf(Message message, size_t buffer) {
  using UserFrames = PerfConfig::UserFrames;
  constexpr FieldName kTimebase{"timebase", 15}, kCallstacks{"callstack_sampling", 16};
  PerfConfig perf{.buffer = buffer, .stacks = message.has(kCallstacks) || !message.has(kTimebase)};
  if (const uint64_t frequency = message.number({"sampling_frequency", 2})) perf.frequency = frequency;
  read_timebase(message.message(kTimebase), perf);
  Message callstacks = message.message(kCallstacks), scope = callstacks.message({"scope", 1});
  read_scope(scope, 1, perf);
  read_scope(message, 4, perf);
  perf.kernel_frames = callstacks.flag({"kernel_frames", 2}, message.flag({"kernel_frames", 12}));
  const uint32_t mode = callstacks.choice(
      {"user_frames", 3}, enum_names("UNWIND_", "UNKNOWN SKIP DWARF FRAME_POINTER KERNEL_FRAME_POINTER"));
  perf.user_frames = mode == 1 ? UserFrames::kNone : mode > 2 ? UserFrames::kFramePointers : UserFrames::kDwarf;
  perf.cpus = message.integers({"target_cpu", 20});
  perf.ring_pages = message.number({"ring_buffer_pages", 3});
  if (const uint64_t period = message.number({"ring_buffer_read_period_ms", 8})) perf.read_period_ms = period;
  message.accept({"all_cpus", 1});
  for (Message* part : {&scope, &callstacks, &message}) part->report_unread();
  return perf;
}

size_t read_target_buffer(Message& source, const Config& config) {
  constexpr FieldName kByIndex{"target_buffer", 2}, kByName{"target_buffer_name", 11};
  const size_t count = config.buffers.size(), index = source.number(kByIndex);
  if (index >= count) source.reject(kByIndex, fmt::format("is {}, and the last buffer is number {}", index, count - 1));
  const std::string name = source.text(kByName);
  if (name.empty()) return std::min(index, count - 1);
  for (size_t i = 0; i < count; ++i)
    if (config.buffers[i].name == name) return i;
  return source.reject(kByName, "names no buffer"), 0;
}

void read_data_source(Message outer, Config& config, Diagnostics& diagnostics) {
  const std::vector<std::string> supported{"linux.ftrace", "linux.process_stats", "linux.sys_stats",
                                           "linux.system_info", "linux.perf"};
  Message source = outer.message({"config", 1});
  const std::string name = source.text({"name", 1});
  if (std::find(supported.begin(), supported.end(), name) == supported.end())
    return diagnostics.warn_once(
        fmt::format("ignoring the data source '{}', which {}", name,
                    name.find("android.") != std::string::npos ? "only Android has" : "sonde does not have"),
        name.starts_with("linux") ? suggest(name, supported) : "");
  const size_t buffer = read_target_buffer(source, config);
  if (name == "linux.ftrace") {
    if (!config.ftrace) config.ftrace = {.buffer = buffer};
    read_ftrace(source.message({"ftrace_config", 100}), *config.ftrace, diagnostics);
  }
  if (name == "linux.process_stats")
    config.process_stats.push_back(read_process_stats(source.message({"process_stats_config", 103}), buffer));
  if (name == "linux.sys_stats")
    config.sys_stats.push_back(read_sys_stats(source.message({"sys_stats_config", 104}), buffer));
  if (name == "linux.perf") config.perf.push_back(read_perf(source.message({"perf_event_config", 111}), buffer));
  if (name == "linux.system_info") config.system_info = buffer;
  source.report_unread();
  outer.report_unread();
}

void warn_of_silent_categories(const FtraceConfig& ftrace, Diagnostics& diagnostics) {
  std::vector<std::string> silent;
  for (const std::string& category : ftrace.categories) {
    const auto events = category_events(category);
    if (!events) diagnostics.warn_once(fmt::format("ignoring the unknown atrace category '{}'", category));
    if (events && events->empty()) silent.push_back(category);
  }
  if (!silent.empty()) diagnostics.warn_once("only Android has events for the atrace categories " + join(silent, ", "));
}

Config read_config(Message message, Diagnostics& diagnostics) {
  constexpr uint64_t kShortestWritePeriod = 100;
  Config config;
  for (Message& buffer : message.messages({"buffers", 1})) config.buffers.push_back(read_buffer(std::move(buffer)));
  if (config.buffers.empty()) config.buffers.emplace_back();
  for (Message& source : message.messages({"data_sources", 2}))
    read_data_source(std::move(source), config, diagnostics);
  config.duration_ms = message.number({"duration_ms", 3});
  config.write_into_file = message.flag({"write_into_file", 8});
  if (const uint64_t period = message.number({"file_write_period_ms", 9}))
    config.file_write_period_ms = std::max(period, kShortestWritePeriod);
  config.max_file_size = message.number({"max_file_size_bytes", 10}, 0, UINT64_MAX);
  config.output_path = message.text({"output_path", 29});
  // These bound how long a producer may sit on data, and here there are no producers.
  for (const FieldName field : {FieldName{"flush_period_ms", 13}, FieldName{"flush_timeout_ms", 14}})
    message.accept(field);
  message.report_unread();
  if (config.ftrace) warn_of_silent_categories(*config.ftrace, diagnostics);
  return config;
}

}  // namespace

bool Config::records_anything() const {
  const bool polls =
      std::any_of(sys_stats.begin(), sys_stats.end(), [](const SysStatsConfig& s) { return !s.periods_ms.empty(); });
  return (ftrace && (!ftrace->events.empty() || ftrace->markers)) || !process_stats.empty() || polls || system_info ||
         !perf.empty();
}

Result<Config> parse_config(std::string_view bytes, bool is_text, std::string_view name) {
  if (trim(bytes).empty()) return fail("{} is empty", name).with_hint("a config needs at least one of data_sources");
  auto from_text = parse_text_message(bytes);
  auto from_wire = is_text ? std::nullopt : parse_binary_message(bytes);
  if (is_text && !from_text) {
    Error error = fail("{}:{}", name, from_text.error().message);
    return parse_binary_message(bytes) ? std::move(error).with_hint("it seems to be binary: drop --txt") : error;
  }
  if (!is_text && (!from_wire || (from_text && !from_text->empty())))
    return fail("{} is not a binary TraceConfig", name).with_hint("a config in text needs --txt");
  Diagnostics diagnostics{std::string(name)};
  Config config = read_config(
      {is_text ? from_text.take() : std::move(from_wire).value_or(std::vector<Entry>()), "", diagnostics}, diagnostics);
  if (diagnostics.error) return *diagnostics.error;
  config.warnings = std::move(diagnostics.warnings);
  return config;
}

void add_event_or_category(std::string_view word, Config& config) {
  if (!config.ftrace) config.ftrace = {.symbolize = true};
  if (category_events(word))
    add_category(std::string(word), *config.ftrace);
  else
    add_ftrace_event(word, *config.ftrace);
}

}  // namespace sonde::perfetto
