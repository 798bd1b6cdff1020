#include "sonde/stat/count_session.h"

#include <algorithm>
#include <map>
#include <set>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::counting {
namespace {

Role role_of_hardware(uint64_t id) {
  switch (id) {
    case PERF_COUNT_HW_CPU_CYCLES:
      return Role::kCycles;
    case PERF_COUNT_HW_INSTRUCTIONS:
      return Role::kInstructions;
    case PERF_COUNT_HW_CACHE_REFERENCES:
      return Role::kCacheReferences;
    case PERF_COUNT_HW_CACHE_MISSES:
      return Role::kCacheMisses;
    case PERF_COUNT_HW_BRANCH_INSTRUCTIONS:
      return Role::kBranches;
    case PERF_COUNT_HW_BRANCH_MISSES:
      return Role::kBranchMisses;
    case PERF_COUNT_HW_STALLED_CYCLES_FRONTEND:
      return Role::kFrontendStalls;
    case PERF_COUNT_HW_STALLED_CYCLES_BACKEND:
      return Role::kBackendStalls;
    default:
      return Role::kOther;
  }
}

Role role_of(const capture::Event& event) {
  if (event.is_clock()) return Role::kClock;
  if (event.attr.type == PERF_TYPE_HARDWARE) return role_of_hardware(event.attr.config & PERF_HW_EVENT_MASK);
  const auto cache = capture::CacheConfig::decode(event.attr.config);
  if (event.attr.type != PERF_TYPE_HW_CACHE || cache.operation != PERF_COUNT_HW_CACHE_OP_READ) return Role::kOther;
  return cache.result == PERF_COUNT_HW_CACHE_RESULT_MISS ? Role::kCacheLoadMisses : Role::kCacheLoads;
}

// The type of core is in the upper half of the config, which leaves the lower half for the privilege levels.
uint64_t scope_of(const perf_event_attr& attr) {
  enum : uint64_t { kWithoutUser = 1, kWithoutKernel = 2, kWithoutHypervisor = 4 };
  uint64_t scope = attr.config & ~uint64_t{PERF_HW_EVENT_MASK};
  if (attr.exclude_user) scope |= kWithoutUser;
  if (attr.exclude_kernel) scope |= kWithoutKernel;
  if (attr.exclude_hv) scope |= kWithoutHypervisor;
  return scope;
}

Count row_for(const capture::Event& event) {
  Count row{event.name, event.unit, event.cgroup};
  row.scale = event.scale;
  if (event.is_clock()) {
    row.unit = "msec";
    row.scale = 1.0 / kNanosPerMilli;
  }
  row.role = role_of(event);
  if (event.attr.type == PERF_TYPE_HW_CACHE) row.cache = capture::CacheConfig::decode(event.attr.config).cache;
  row.scope = scope_of(event.attr);
  return row;
}

// These happen only in the kernel. With the kernel left out they would read 0, which is not their count.
bool cannot_be_seen(const capture::Event& event) {
  return event.attr.exclude_kernel && !event.levels_chosen &&
         (event.is_software(PERF_COUNT_SW_CONTEXT_SWITCHES) || event.is_software(PERF_COUNT_SW_CPU_MIGRATIONS) ||
          event.is_software(PERF_COUNT_SW_CGROUP_SWITCHES));
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * kNanosPerMicro / kNanosPerSecond;
}

std::string id_list(const std::vector<int>& ids) {
  std::string text;
  for (const int id : ids) text += fmt::format("{}{}", text.empty() ? "" : ",", id);
  return text;
}

}  // namespace

struct CountSession::Run {
  capture::EventSet set;
  const IntervalHandler& on_interval;
  uint64_t started_at = 0;
  uint64_t interval_started_at = 0;
  uint64_t intervals = 0;
  std::vector<capture::Reading> at_interval_start;
};

CountSession::CountSession(CountOptions options, std::vector<std::string> command, const Console& console, RunLoop loop)
    : options_(std::move(options)), command_(std::move(command)), console_(console), loop_(std::move(loop)) {}

Result<std::vector<capture::Event>> CountSession::choose_events(const capture::Target& target) const {
  if (options_.no_events) return std::vector<capture::Event>();
  std::string defaults = target.system_wide() ? "cpu-clock" : "task-clock";
  defaults += ",context-switches,cpu-migrations,page-faults,cycles";
  if (options_.events.requests.empty())
    for (const char* stalls : {"stalled-cycles-frontend", "stalled-cycles-backend"}) {
      const std::vector<capture::Event> events = SONDE_TRY(capture::parse_events(stalls, options_.sources));
      if (capture::is_supported(events.front(), options_.kernel)) defaults += fmt::format(",{}", stalls);
    }
  defaults += ",instructions,branches,branch-misses";
  std::vector<capture::Event> events = SONDE_TRY(options_.events.resolve(options_.sources, defaults));

  constexpr std::string_view kDetails[] = {
      "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
      "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
      "L1-dcache-prefetches,L1-dcache-prefetch-misses"};
  for (int level = 0; level < std::min<int>(options_.detail, std::size(kDetails)); ++level)
    for (capture::Event& event : SONDE_TRY(capture::parse_events(kDetails[level], options_.sources)))
      events.push_back(std::move(event));
  SONDE_TRY(options_.events.confine(events));
  return events;
}

Status CountSession::make_rows(const capture::EventSet& set) {
  std::vector<std::set<int>> cpus(set.events().size());  // of each event's rows
  for (const capture::Counter& counter : set.counters())
    cpus[counter.event].insert(options_.per_cpu ? counter.cpu : Count::kAllCpus);
  std::vector<int> cpus_of_unsupported = {Count::kAllCpus};
  if (options_.per_cpu)
    cpus_of_unsupported = set.target().cpus.empty() ? SONDE_TRY(options_.kernel.online_cpus()) : set.target().cpus;
  for (size_t event = 0; event < cpus.size(); ++event) {
    Count row = row_for(set.events()[event]);
    console_.debug(fmt::format("{}: type {}, config {:#x}", row.event, set.events()[event].attr.type,
                               set.events()[event].attr.config));
    row.supported = !cpus[event].empty();
    if (!row.supported) cpus[event].insert(cpus_of_unsupported.begin(), cpus_of_unsupported.end());
    for (const int cpu : cpus[event]) {
      row.cpu = cpu;
      blank_.counts.push_back(row);
      row_events_.push_back(event);
    }
  }
  table_ = blank_;
  return {};
}

// Adds, as a run of `table`, how far each counter has moved from `since`, which is brought up to date.
Status CountSession::add_readings(const capture::EventSet& set, std::vector<capture::Reading>& since, uint64_t nanos,
                                  Table& table) const {
  std::map<std::pair<size_t, int>, Total> totals;  // by event and CPU
  since.resize(set.counters().size());
  for (size_t index = 0; index < since.size(); ++index) {
    const capture::Counter& counter = set.counters()[index];
    const capture::Reading before = since[index];
    const capture::Reading now = SONDE_TRY(set.read(counter));
    since[index] = now;
    if (now.enabled < before.enabled || cannot_be_seen(set.events()[counter.event])) continue;
    Total& total = totals[{counter.event, options_.per_cpu ? counter.cpu : Count::kAllCpus}];
    total.add(now.value - before.value, now.enabled - before.enabled, now.running - before.running, options_.scale);
  }
  for (size_t row = 0; row < table.counts.size(); ++row)
    table.counts[row].add_run(totals[{row_events_[row], table.counts[row].cpu}]);
  table.elapsed.add(static_cast<double>(nanos) / kNanosPerSecond);
  return {};
}

Status CountSession::report_interval(Run& run) const {
  const uint64_t now = monotonic_nanos();
  Table interval = blank_;
  interval.timestamp = static_cast<double>(now - run.started_at) / kNanosPerSecond;
  SONDE_TRY(add_readings(run.set, run.at_interval_start, now - run.interval_started_at, interval));
  run.interval_started_at = now;
  ++run.intervals;
  return run.on_interval(interval);
}

Status CountSession::begin_counting(Run& run) {
  run.started_at = monotonic_nanos();
  run.interval_started_at = run.started_at;
  if (options_.timeout_nanos) loop_.end_after(options_.timeout_nanos);
  if (options_.interval_nanos) {
    loop_.every(options_.interval_nanos, [this, &run]() -> Status {
      SONDE_TRY(report_interval(run));
      if (run.intervals == options_.most_intervals) loop_.end_now();
      return {};
    });
  }
  return run.set.enable();
}

void CountSession::add_command_times() {
  if (!table_.user) {
    table_.user.emplace();
    table_.system.emplace();
  }
  table_.user->add(seconds_of(loop_.command_usage().ru_utime));
  table_.system->add(seconds_of(loop_.command_usage().ru_stime));
}

Result<int> CountSession::run(const IntervalHandler& on_interval) {
  SONDE_TRY(loop_.prepare_next(command_));
  const pid_t child = loop_.command_pid().value_or(-1);
  const capture::Target target = SONDE_TRY(options_.target.resolve(child, !options_.events.cgroups.empty()));
  if (options_.per_cpu && !target.system_wide()) return usage_error("-A needs -a, -C or -G");
  const bool is_first = !events_;
  if (is_first) events_ = SONDE_TRY(choose_events(target));
  const bool is_delayed = options_.delay_nanos > 0;
  capture::EventSet set = SONDE_TRY(
      capture::EventSet::open(*events_, target, capture::EventSet::Purpose::kCount, !is_delayed, options_.kernel));
  if (is_first) SONDE_TRY(make_rows(set));
  if (set.fell_back_to_user_space()) counted_user_space_only_ = true;
  if (const size_t doubtful = set.threads_in_doubt())
    console_.warn(fmt::format("{} threads began while sonde attached, and may not be counted", doubtful));

  Run run{std::move(set), on_interval, monotonic_nanos(), monotonic_nanos()};
  if (target.attaches()) loop_.end_when([target] { return !capture::is_alive(target); });
  if (is_delayed)
    loop_.after(options_.delay_nanos, [this, &run] { return begin_counting(run); });
  else
    SONDE_TRY(begin_counting(run));
  SONDE_TRY(loop_.start());
  while (SONDE_TRY(loop_.wait())) continue;

  const bool has_had_all_intervals = options_.most_intervals && run.intervals == options_.most_intervals;
  if (options_.interval_nanos && !has_had_all_intervals) SONDE_TRY(report_interval(run));
  SONDE_TRY(run.set.disable());
  std::vector<capture::Reading> zeros;
  SONDE_TRY(add_readings(run.set, zeros, monotonic_nanos() - run.started_at, table_));
  const int status = loop_.finish(console_);
  if (target.child > 0) add_command_times();
  return status;
}

std::string CountSession::title() const {
  const capture::Target& target = options_.target.target;
  if (!target.pids.empty()) return fmt::format("process id '{}'", id_list(target.pids));
  if (!target.tids.empty()) return fmt::format("thread id '{}'", id_list(target.tids));
  if (target.uid) return fmt::format("user '{}'", *target.uid);
  if (!target.cpus.empty()) return fmt::format("'CPU(s) {}'", id_list(target.cpus));
  if (options_.target.all_cpus || command_.empty() || !options_.events.cgroups.empty()) return "'system wide'";
  return fmt::format("'{}'", join(command_, " "));
}

}  // namespace sonde::counting
