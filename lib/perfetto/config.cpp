// Names and numbers are those of Perfetto's protos/perfetto/config/perfetto_config.proto.
#include "sonde/perfetto/config.h"

#include <algorithm>
#include <cctype>

#include "counter_names.h"
#include "message.h"
#include "polls.h"
#include "sonde/base/text.h"

namespace sonde::perfetto {
namespace {

constexpr EnumValue<bool> kDiscardsByFillPolicy[] = {
    {"UNSPECIFIED", 0, false}, {"RING_BUFFER", 1, false}, {"DISCARD", 2, true}};

constexpr EnumValue<bool> kQuirkStopsOnDemand[] = {
    {"QUIRKS_UNSPECIFIED", 0, false}, {"DISABLE_INITIAL_DUMP", 1, false}, {"DISABLE_ON_DEMAND", 2, true}};

constexpr FieldName kStatCounters[] = {{"STAT_UNSPECIFIED", 0},
                                       {"STAT_CPU_TIMES", SysStatsConfig::kCpuTimes},
                                       {"STAT_IRQ_COUNTS", SysStatsConfig::kIrqCounts},
                                       {"STAT_SOFTIRQ_COUNTS", SysStatsConfig::kSoftirqCounts},
                                       {"STAT_FORK_COUNT", SysStatsConfig::kForkCount}};

constexpr EnumValue<std::string_view> kEventsByCounter[] = {
    {"UNKNOWN_COUNTER", 0, "cpu-clock"},
    {"SW_CPU_CLOCK", 1, "cpu-clock"},
    {"SW_PAGE_FAULTS", 2, "page-faults"},
    {"SW_TASK_CLOCK", 3, "task-clock"},
    {"SW_CONTEXT_SWITCHES", 4, "context-switches"},
    {"SW_CPU_MIGRATIONS", 5, "cpu-migrations"},
    {"SW_PAGE_FAULTS_MIN", 6, "minor-faults"},
    {"SW_PAGE_FAULTS_MAJ", 7, "major-faults"},
    {"SW_ALIGNMENT_FAULTS", 8, "alignment-faults"},
    {"SW_EMULATION_FAULTS", 9, "emulation-faults"},
    {"HW_CPU_CYCLES", 10, "cycles"},
    {"HW_INSTRUCTIONS", 11, "instructions"},
    {"HW_CACHE_REFERENCES", 12, "cache-references"},
    {"HW_CACHE_MISSES", 13, "cache-misses"},
    {"HW_BRANCH_INSTRUCTIONS", 14, "branch-instructions"},
    {"HW_BRANCH_MISSES", 15, "branch-misses"},
    {"HW_BUS_CYCLES", 16, "bus-cycles"},
    {"HW_STALLED_CYCLES_FRONTEND", 17, "stalled-cycles-frontend"},
    {"HW_STALLED_CYCLES_BACKEND", 18, "stalled-cycles-backend"},
    {"HW_REF_CPU_CYCLES", 19, "ref-cycles"},
    {"SW_DUMMY", 20, "dummy"},
};

constexpr EnumValue<std::string_view> kLettersByModifier[] = {{"UNKNOWN_EVENT_MODIFIER", 0, ""},
                                                              {"EVENT_MODIFIER_COUNT_USERSPACE", 1, "u"},
                                                              {"EVENT_MODIFIER_COUNT_KERNEL", 2, "k"},
                                                              {"EVENT_MODIFIER_COUNT_HYPERVISOR", 3, "h"}};

constexpr EnumValue<PerfConfig::UserFrames> kUnwindModes[] = {
    {"UNWIND_UNKNOWN", 0, PerfConfig::UserFrames::kDwarf},
    {"UNWIND_SKIP", 1, PerfConfig::UserFrames::kNone},
    {"UNWIND_DWARF", 2, PerfConfig::UserFrames::kDwarf},
    {"UNWIND_FRAME_POINTER", 3, PerfConfig::UserFrames::kFramePointers},
    {"UNWIND_KERNEL_FRAME_POINTER", 4, PerfConfig::UserFrames::kFramePointers}};

// CallstackSampling.Scope has these fields, and so, from before it existed, does PerfEventConfig.
struct ScopeFields {
  FieldName pids, commands, excluded_pids, excluded_commands;
};
constexpr ScopeFields kScope{{"target_pid", 1}, {"target_cmdline", 2}, {"exclude_pid", 3}, {"exclude_cmdline", 4}};
constexpr ScopeFields kOlderScope{{"target_pid", 4}, {"target_cmdline", 5}, {"exclude_pid", 6}, {"exclude_cmdline", 7}};

// For one of the lists of counter_names.h. Perfetto adds to them, so a name that we lack is only a warning.
std::vector<uint32_t> read_counters(Message& message, FieldName field, std::string_view prefix, std::string_view list) {
  std::vector<std::string> names;
  for (const std::string_view word : split(list, ' ')) {
    std::string name = std::string(prefix).append(word);
    for (char& c : name) c = static_cast<char>(std::toupper(c));
    names.push_back(std::move(name));
  }
  std::vector<FieldName> values;
  values.reserve(names.size());
  for (uint32_t number = 0; number < names.size(); ++number) values.push_back({names[number], number});
  return message.choices(field, values, true);
}

template <typename T>
void add_distinct(std::vector<T>& all, const T& item) {
  if (std::find(all.begin(), all.end(), item) == all.end()) all.push_back(item);
}

void add_ftrace_event(std::string_view event, FtraceConfig& ftrace) {
  add_distinct(ftrace.events, std::string(event));
  if (is_marker_event(event)) ftrace.markers = true;
}

void add_category(const std::string& category, FtraceConfig& ftrace) {
  add_distinct(ftrace.categories, category);
  ftrace.markers = true;
}

BufferConfig read_buffer(Message message) {
  constexpr FieldName kSize{"size_kb", 1};
  BufferConfig buffer{.size = message.number(kSize) << 10};
  if (buffer.size == 0) message.reject(kSize, "must be given, and more than 0, in each of buffers");
  buffer.discard = message.meaning({"fill_policy", 4}, kDiscardsByFillPolicy);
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
  ProcessStatsConfig stats{.buffer = buffer};
  for (const bool stops : message.meanings({"quirks", 1}, kQuirkStopsOnDemand))
    if (stops) stats.on_demand = false;
  stats.scan_at_start = message.flag({"scan_all_processes_on_start", 2});
  stats.thread_names = message.flag({"record_thread_names", 3});
  stats.poll_ms = message.number({"proc_stats_poll_ms", 4});
  if (stats.poll_ms != 0) stats.poll_ms = std::max(stats.poll_ms, kShortestPoll);
  message.report_unread();
  return stats;
}

SysStatsConfig read_sys_stats(Message message, size_t buffer) {
  constexpr uint64_t kShortestPeriod = 10;
  SysStatsConfig stats{.buffer = buffer};
  for (const PollField& field : kPollFields)
    if (const uint64_t period = message.number(field.period))
      stats.periods_ms[field.poll] = std::max(period, kShortestPeriod);
  stats.meminfo = read_counters(message, {"meminfo_counters", 2}, "MEMINFO_", kMeminfoConfigNames);
  stats.vmstat = read_counters(message, {"vmstat_counters", 4}, "VMSTAT_", kVmstatNames);
  stats.stat = message.choices({"stat_counters", 6}, kStatCounters);
  message.report_unread();
  return stats;
}

void read_timebase(Message message, PerfConfig& perf) {
  constexpr FieldName kRawEvent{"raw_event", 5};
  if (const uint64_t frequency = message.number({"frequency", 2})) perf.frequency = frequency;
  perf.period = message.number({"period", 1}, 0, INT64_MAX);
  perf.event = message.meaning({"counter", 4}, kEventsByCounter);
  Message tracepoint = message.message({"tracepoint", 3});
  if (std::string name = tracepoint.text({"name", 1}); !name.empty()) {
    std::replace(name.begin(), name.end(), '/', ':');
    perf.event = std::move(name);
  }
  perf.filter = tracepoint.text({"filter", 2});
  tracepoint.report_unread();
  // Ignoring it would sample something else.
  if (message.has(kRawEvent))
    message.reject(kRawEvent, "is not supported", "use counter or tracepoint, or 'sonde record -e'");
  std::string modifiers;
  for (const std::string_view letter : message.meanings({"modifiers", 12}, kLettersByModifier)) modifiers += letter;
  perf.name = message.text({"name", 10});
  if (perf.name.empty()) perf.name = perf.event;
  if (!modifiers.empty()) perf.event += ':' + modifiers;
  message.accept({"timestamp_clock", 11});  // samples are always on the trace's own clock
  message.report_unread();
}

void read_scope(Message& message, const ScopeFields& fields, PerfConfig& perf) {
  for (const int pid : message.integers(fields.pids)) add_distinct(perf.pids, pid);
  for (const std::string& name : message.texts(fields.commands)) add_distinct(perf.commands, name);
  for (const int pid : message.integers(fields.excluded_pids)) add_distinct(perf.excluded_pids, pid);
  for (const std::string& name : message.texts(fields.excluded_commands)) add_distinct(perf.excluded_commands, name);
}

PerfConfig read_perf(Message message, size_t buffer) {
  constexpr FieldName kTimebase{"timebase", 15}, kCallstacks{"callstack_sampling", 16};
  PerfConfig perf{.buffer = buffer, .stacks = message.has(kCallstacks) || !message.has(kTimebase)};
  if (const uint64_t frequency = message.number({"sampling_frequency", 2})) perf.frequency = frequency;
  read_timebase(message.message(kTimebase), perf);
  Message callstacks = message.message(kCallstacks);
  Message scope = callstacks.message({"scope", 1});
  read_scope(scope, kScope, perf);
  read_scope(message, kOlderScope, perf);
  perf.kernel_frames = callstacks.flag({"kernel_frames", 2}, message.flag({"kernel_frames", 12}));
  perf.user_frames = callstacks.meaning({"user_frames", 3}, kUnwindModes);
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
  source.reject(kByName, "names no buffer");
  return 0;
}

void read_data_source(Message outer, Config& config, Diagnostics& diagnostics) {
  const std::vector<std::string> supported{"linux.ftrace", "linux.process_stats", "linux.sys_stats",
                                           "linux.system_info", "linux.perf"};
  Message source = outer.message({"config", 1});
  const std::string name = source.text({"name", 1});
  if (std::find(supported.begin(), supported.end(), name) == supported.end()) {
    diagnostics.warn_once(
        fmt::format("ignoring the data source '{}', which {}", name,
                    name.find("android.") != std::string::npos ? "only Android has" : "sonde does not have"),
        name.starts_with("linux") ? suggest(name, supported) : "");
    return;
  }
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

Result<std::vector<Entry>> text_entries(std::string_view bytes, std::string_view name) {
  auto entries = parse_text_message(bytes);
  if (entries) return entries;
  return fail("{}:{}", name, entries.error().message)
      .with_hint(parse_binary_message(bytes) ? "it seems to be binary: drop --txt" : "");
}

Result<std::vector<Entry>> binary_entries(std::string_view bytes, std::string_view name) {
  auto entries = parse_binary_message(bytes);
  // Some text happens to be a sound binary message too.
  const auto as_text = parse_text_message(bytes);
  if (!entries || (as_text && !as_text->empty()))
    return fail("{} is not a binary TraceConfig", name).with_hint("a config in text needs --txt");
  return std::move(*entries);
}

}  // namespace

bool is_marker_event(std::string_view event) { return event == "ftrace/print" || event == "print"; }

bool PerfConfig::admits(int pid, const std::vector<std::string>& command_line, std::string_view thread_name) const {
  const std::string_view program = command_line.empty() ? thread_name : command_line[0];
  // As in Perfetto, a pattern with a leading slash is for the program's whole path, and any other for its last part.
  const auto matches = [&](const std::string& pattern) {
    return glob_match(pattern, pattern.starts_with('/') ? program : base_name(program)) || pattern == thread_name;
  };
  const auto is_among = [&](const std::vector<int>& ids, const std::vector<std::string>& patterns) {
    return std::find(ids.begin(), ids.end(), pid) != ids.end() ||
           std::any_of(patterns.begin(), patterns.end(), matches);
  };
  const bool targeted = (pids.empty() && commands.empty()) || is_among(pids, commands);
  return targeted && !is_among(excluded_pids, excluded_commands);
}

bool Config::records_anything() const {
  const bool polls =
      std::any_of(sys_stats.begin(), sys_stats.end(), [](const SysStatsConfig& s) { return !s.periods_ms.empty(); });
  return (ftrace && (!ftrace->events.empty() || ftrace->markers)) || !process_stats.empty() || polls || system_info ||
         !perf.empty();
}

Result<Config> parse_config(std::string_view bytes, bool is_text, std::string_view name) {
  if (trim(bytes).empty()) return fail("{} is empty", name).with_hint("a config needs at least one of data_sources");
  std::vector<Entry> entries = SONDE_TRY(is_text ? text_entries(bytes, name) : binary_entries(bytes, name));
  Diagnostics diagnostics{std::string(name)};
  Config config = read_config({std::move(entries), "", diagnostics}, diagnostics);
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
