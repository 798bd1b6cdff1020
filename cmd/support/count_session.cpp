#include "support/count_session.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "sonde/base/bytes.h"
#include "sonde/base/progress.h"
#include "support/end_workload.h"

namespace sonde::cmd {
namespace {

counts::Role role_of(const capture::Event& event) {
  using counts::Role;
  const uint64_t config = event.attr.config & PERF_HW_EVENT_MASK;
  if (event.is_clock()) return Role::kClock;
  if (event.attr.type == PERF_TYPE_HW_CACHE && (config >> 8 & 0xff) == PERF_COUNT_HW_CACHE_OP_READ)
    return config >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS ? Role::kCacheLoadMisses : Role::kCacheLoads;
  constexpr Role kByHardwareId[] = {Role::kCycles,      Role::kInstructions,   Role::kCacheReferences,
                                    Role::kCacheMisses, Role::kBranches,       Role::kBranchMisses,
                                    Role::kOther,       Role::kFrontendStalls, Role::kBackendStalls};
  return event.attr.type == PERF_TYPE_HARDWARE && config < std::size(kByHardwareId) ? kByHardwareId[config]
                                                                                    : Role::kOther;
}

counts::Count row_for(const capture::Event& event) {
  const perf_event_attr& attr = event.attr;
  counts::Count row{event.name, event.is_clock() ? "msec" : event.unit, event.cgroup};
  row.scale = event.is_clock() ? 1e-6 : event.scale;
  row.role = role_of(event);
  row.cache = attr.type == PERF_TYPE_HW_CACHE ? attr.config & 0xff : 0;
  row.scope = (attr.config & ~uint64_t{PERF_HW_EVENT_MASK}) | attr.exclude_user | attr.exclude_kernel << 1 |
              attr.exclude_hv << 2;
  return row;
}

// These happen only in the kernel. With the kernel left out they would read 0, which is not their count.
bool cannot_be_seen(const capture::Event& event) {
  return event.attr.exclude_kernel && !event.levels_chosen &&
         (event.is_software(PERF_COUNT_SW_CONTEXT_SWITCHES) || event.is_software(PERF_COUNT_SW_CPU_MIGRATIONS) ||
          event.is_software(PERF_COUNT_SW_CGROUP_SWITCHES));
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

std::string id_list(const std::vector<int>& ids) {
  std::string text;
  for (const int id : ids) text += fmt::format("{}{}", text.empty() ? "" : ",", id);
  return text;
}

}  // namespace

struct CountSession::Run {
  std::optional<Workload>& workload;
  capture::EventSet set;
  uint64_t started_at = 0, interval_started_at = 0;
  std::vector<capture::Reading> at_interval_start;
};

CountSession::CountSession(const CountOptions& options, std::vector<std::string> command, const Console& console,
                           SignalWatcher signals)
    : options_(options),
      command_(std::move(command)),
      console_(console),
      signals_(std::move(signals)),
      sources_(host_event_sources()) {}

Result<std::vector<capture::Event>> CountSession::choose_events(const capture::Target& target) const {
  if (options_.no_events) return std::vector<capture::Event>();
  std::string defaults = target.system_wide() ? "cpu-clock" : "task-clock";
  defaults += ",context-switches,cpu-migrations,page-faults,cycles";
  if (options_.events.requests.empty())
    for (const char* stalls : {"stalled-cycles-frontend", "stalled-cycles-backend"})
      if (capture::is_supported(SONDE_TRY(capture::parse_events(stalls, sources_)).front()))
        (defaults += ',') += stalls;
  defaults += ",instructions,branches,branch-misses";
  std::vector<capture::Event> events = SONDE_TRY(options_.events.resolve(sources_, defaults));

  constexpr std::string_view kDetails[] = {
      "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
      "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
      "L1-dcache-prefetches,L1-dcache-prefetch-misses"};
  for (int level = 0; level < std::min<int>(options_.detail, std::size(kDetails)); ++level)
    for (capture::Event& event : SONDE_TRY(capture::parse_events(kDetails[level], sources_)))
      events.push_back(std::move(event));
  SONDE_TRY(options_.events.confine(events));
  return events;
}

void CountSession::make_rows(const capture::EventSet& set) {
  std::vector<std::set<int>> cpus(set.events().size());
  for (const capture::Counter& counter : set.counters())
    cpus[counter.event].insert(options_.per_cpu ? counter.cpu : -1);
  const std::vector<int> all_cpus =
      set.target().cpus.empty() ? capture::online_cpus().value_or({-1}) : set.target().cpus;
  for (size_t event = 0; event < cpus.size(); ++event) {
    counts::Count row = row_for(set.events()[event]);
    console_.debug(fmt::format("{}: type {}, config {:#x}", row.event, set.events()[event].attr.type,
                               set.events()[event].attr.config));
    row.supported = !cpus[event].empty();
    if (!row.supported)
      options_.per_cpu ? cpus[event].insert(all_cpus.begin(), all_cpus.end()) : cpus[event].insert({-1});
    for (const int cpu : cpus[event]) {
      row.cpu = cpu;
      blank_.counts.push_back(row);
      row_events_.push_back(event);
    }
  }
  table_ = blank_;
}

Status CountSession::add_readings(Run& run, std::vector<capture::Reading>& since, uint64_t nanos,
                                  counts::Table& table) const {
  std::map<std::pair<size_t, int>, counts::Total> totals;
  since.resize(run.set.counters().size());
  auto before = since.begin();
  for (const capture::Counter& counter : run.set.counters()) {
    const capture::Reading now = SONDE_TRY(run.set.read(counter));
    if (now.enabled >= before->enabled && !cannot_be_seen(run.set.events()[counter.event]))
      totals[{counter.event, options_.per_cpu ? counter.cpu : -1}].add(
          now.value - before->value, now.enabled - before->enabled, now.running - before->running, options_.scale);
    *before++ = now;
  }
  for (size_t row = 0; row < table.counts.size(); ++row)
    table.counts[row].add_run(totals[{row_events_[row], table.counts[row].cpu}]);
  table.elapsed.add(static_cast<double>(nanos) / kNanosPerSecond);
  return {};
}

Status CountSession::report_interval(Run& run, const IntervalHandler& on_interval) {
  const uint64_t now = monotonic_nanos();
  counts::Table interval = blank_;
  interval.timestamp = static_cast<double>(now - run.started_at) / kNanosPerSecond;
  SONDE_TRY(add_readings(run, run.at_interval_start, now - std::exchange(run.interval_started_at, now), interval));
  return on_interval(interval);
}

Status CountSession::wait_for_end(Run& run, const IntervalHandler& on_interval) {
  constexpr uint64_t kNever = UINT64_MAX, kLivenessNanos = kNanosPerSecond / 20;
  const auto after = [&](uint64_t nanos) { return nanos ? run.started_at + nanos : kNever; };
  uint64_t enable_at = after(options_.delay_nanos), intervals = 0;
  const auto counting_for = [&](uint64_t nanos) { return enable_at == kNever ? after(nanos) : kNever; };
  for (uint64_t next_interval = options_.interval_nanos;;) {
    const uint64_t now = monotonic_nanos();
    if (now >= enable_at) {
      SONDE_TRY(run.set.enable());
      run.started_at = run.interval_started_at = now;
      enable_at = kNever;
    }
    if (now >= counting_for(next_interval)) {
      SONDE_TRY(report_interval(run, on_interval));
      if (++intervals == options_.most_intervals) return {};
      next_interval = align_up(now - run.started_at + 1, options_.interval_nanos);
    }
    bool over = now >= counting_for(options_.timeout_nanos) || !capture::is_alive(run.set.target());
    if (!over) {
      const uint64_t nanos = std::min({enable_at, counting_for(next_interval), counting_for(options_.timeout_nanos),
                                       now + (run.set.target().attaches() ? kLivenessNanos : 60 * kNanosPerSecond)}) -
                             now;
      const timespec timeout{static_cast<time_t>(nanos / kNanosPerSecond), static_cast<long>(nanos % kNanosPerSecond)};
      pollfd signal{signals_.fd(), POLLIN};
      if (::ppoll(&signal, 1, &timeout, nullptr) < 0 && errno != EINTR) return system_error(errno, "cannot wait");
      while (const auto taken = signals_.take()) interrupted_ |= asks_to_stop(*taken);
      over = interrupted_ || (run.workload && run.workload->try_wait());
    }
    if (over) return options_.interval_nanos ? report_interval(run, on_interval) : Status();
  }
}

Result<int> CountSession::run(const IntervalHandler& on_interval) {
  std::optional<Workload> workload;
  if (!command_.empty()) workload.emplace(SONDE_TRY(Workload::spawn(command_)));
  const capture::Target target =
      SONDE_TRY(options_.target.resolve(workload ? workload->pid() : -1, !options_.events.cgroups.empty()));
  if (options_.per_cpu && !target.system_wide()) return usage_error("-A needs -a, -C or -G");
  const bool is_first = !events_;
  if (is_first) events_ = SONDE_TRY(choose_events(target));
  Run run{workload, SONDE_TRY(capture::EventSet::open(*events_, target, capture::EventSet::Purpose::kCount,
                                                      !options_.delay_nanos))};
  if (is_first) make_rows(run.set);
  if (is_first && run.set.fell_back_to_user_space()) counted_user_space_only_ = true;
  if (const size_t doubtful = run.set.threads_in_doubt())
    console_.warn(fmt::format("{} threads began while sonde attached, and may not be counted", doubtful));

  run.started_at = run.interval_started_at = monotonic_nanos();
  if (!options_.delay_nanos) SONDE_TRY(run.set.enable());
  if (workload) SONDE_TRY(workload->start());
  SONDE_TRY(wait_for_end(run, on_interval));
  SONDE_TRY(run.set.disable());
  std::vector<capture::Reading> zeros;
  SONDE_TRY(add_readings(run, zeros, monotonic_nanos() - run.started_at, table_));
  if (!workload) return 0;

  const int status = end_workload(*workload, signals_, interrupted_, console_);
  if (target.child > 0) {
    if (is_first) table_.user = table_.system = counts::Spread();
    table_.user->add(seconds_of(workload->usage().ru_utime));
    table_.system->add(seconds_of(workload->usage().ru_stime));
  }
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

}  // namespace sonde::cmd
