#include "sonde/stat/count_session.h"

#include <algorithm>

#include "cpu_times.h"
#include "sonde/base/pattern.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/probe/counts.h"

namespace sonde::counting {
namespace {

double seconds_of(uint64_t nanos) { return static_cast<double>(nanos) / kNanosPerSecond; }

bool is_cpu_time(const capture::Event& event) {
  return event.tool == capture::Tool::kUserTime || event.tool == capture::Tool::kSystemTime;
}

// As in perf, a name that has a character of regular expressions is one, and must match from the start of a path.
Result<std::vector<std::string>> matching_cgroups(const std::vector<std::string>& names) {
  std::vector<std::string> found;
  for (const std::string& name : names) {
    if (name.find_first_of("{}[]()|*+?^$") == std::string::npos) {
      found.push_back(name);
      continue;
    }
    const Pattern pattern = SONDE_TRY(Pattern::compile(fmt::format("^({})", name)));
    const size_t before = found.size();
    for (const auto& [path, id] : SONDE_TRY(capture::list_cgroups()))
      if (const std::string own = path == "/" ? path : path.substr(1); pattern.is_in(own)) found.push_back(own);
    if (found.size() == before)
      return fail("no cgroup matches '{}'", name).with_hint("give paths below the cgroup mount");
  }
  return found;
}

Result<std::vector<capture::Event>> in_each_cgroup(const std::vector<capture::Event>& events,
                                                   const std::vector<std::string>& names) {
  std::vector<capture::Event> all;
  for (const std::string& cgroup : SONDE_TRY(matching_cgroups(names)))
    for (const capture::Event& event : events) all.emplace_back(event).cgroup = cgroup;
  return all;
}

std::string id_list(const std::vector<int>& ids) {
  std::string text;
  for (const int id : ids) text += fmt::format("{}{}", text.empty() ? "" : ",", id);
  return text;
}

}  // namespace

// All that has been counted by some time.
struct CountSession::Moment {
  uint64_t time = 0;
  CpuTimes cpu;
  std::vector<capture::Reading> readings;  // by counter
};

struct CountSession::Run {
  capture::EventSet set;
  Rows rows;
  const IntervalHandler& on_interval;
  Moment start, interval_start;
  uint64_t intervals = 0;
  std::optional<probe::ProbeCounts> probes;
};

CountSession::CountSession(CountOptions options, std::vector<std::string> command, const Console& console, RunLoop loop,
                           ControlChannel control)
    : options_(std::move(options)),
      command_(std::move(command)),
      console_(console),
      loop_(std::move(loop)),
      control_(std::move(control)) {}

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
  if (std::ranges::any_of(events, is_cpu_time) && (!target.tids.empty() || target.uid))
    return usage_error("user_time and system_time are of a command, of processes or of CPUs")
        .with_hint("use task-clock with -t and -u");
  return options_.each_cgroup.empty() ? events : in_each_cgroup(events, options_.each_cgroup);
}

Status CountSession::find_probes() {
  for (const capture::Event& event : *events_)
    if (!event.probe.empty() && (!event.cgroup.empty() || options_.rows.aggregation == Aggregation::kThread))
      return usage_error("'{}' cannot be counted by cgroup or by thread", event.name)
          .with_hint("define it with 'sonde probe', or use 'sonde record'");
  probes_ = SONDE_TRY(probe::EventProbes::take_from(*events_, bpf::ProbeJob::kCount, console_));
  return {};
}

Result<capture::Target> CountSession::choose_target() const {
  const bool has_cgroups = !options_.events.cgroups.empty() || !options_.each_cgroup.empty();
  capture::Target target = SONDE_TRY(options_.target.resolve(loop_.command_pid().value_or(-1), has_cgroups));
  const Aggregation aggregation = options_.rows.aggregation;
  if (aggregation != Aggregation::kThread) {
    if (aggregation == Aggregation::kGlobal || target.system_wide()) return target;
    return usage_error("{} needs -a, -C or -G",
                       aggregation == Aggregation::kCpu ? "-A" : "dividing the counts by CPUs");
  }
  if (target.child > 0 || has_cgroups) return usage_error("--per-thread needs -p, -t or -a, and no cgroup");
  target.every_thread = target.system_wide();
  return target;
}

Result<capture::EventSet> CountSession::open(const capture::Target& target) {
  if (!events_) {
    events_ = SONDE_TRY(choose_events(target));
    SONDE_TRY(find_probes());
  }
  std::vector<capture::Event> events = *events_;
  std::erase_if(events, [](const capture::Event& event) { return event.tool != capture::Tool::kNone; });
  if (needs_presence(events, target)) events.push_back(presence_event());
  const bool starts_at_once = options_.delay_nanos == 0 && !options_.starts_disabled;
  capture::EventSet set = SONDE_TRY(
      capture::EventSet::open(events, target, capture::EventSet::Purpose::kCount, starts_at_once, options_.kernel));
  for (const capture::Event& event : set.events())
    console_.debug(fmt::format("{}: type {}, config {:#x}", event.name, event.attr.type, event.attr.config));
  if (set.fell_back_to_user_space()) counted_user_space_only_ = true;
  if (const size_t doubtful = set.threads_in_doubt())
    console_.warn(fmt::format("{} threads began while sonde attached, and may not be counted", doubtful));
  console_.show(capture::notices_of_target(target));
  return set;
}

Result<CountSession::Moment> CountSession::read(const Run& run) const {
  Moment now{monotonic_nanos()};
  if (std::ranges::any_of(*events_, is_cpu_time)) now.cpu = cpu_times_of(run.set.target());
  for (const capture::Counter& counter : run.set.counters()) now.readings.push_back(SONDE_TRY(run.set.read(counter)));
  if (run.probes) SONDE_TRY(run.probes->fill(run.set, now.readings));
  return now;
}

void CountSession::add_run(const Run& run, const Moment& from, const Moment& to, Table& table) const {
  std::vector<capture::Reading> moved(to.readings.size());
  for (size_t index = 0; index < moved.size(); ++index) {
    const capture::Reading& before = from.readings[index];
    const capture::Reading& now = to.readings[index];
    if (now.enabled >= before.enabled)
      moved[index] = {now.value - before.value, now.enabled - before.enabled, now.running - before.running};
  }
  const auto since = [](uint64_t before, uint64_t now) { return now - std::min(before, now); };
  const std::vector<uint64_t> tools = {0, to.time - from.time, since(from.cpu.user_nanos, to.cpu.user_nanos),
                                       since(from.cpu.system_nanos, to.cpu.system_nanos)};
  const std::vector<Total> totals = run.rows.add_up(run.set, moved, tools);
  for (size_t row = 0; row < std::min(totals.size(), table.counts.size()); ++row)
    table.counts[row].add_run(totals[row]);
  table.elapsed.add(seconds_of(to.time - from.time));
  table.elapsed_by_run.push_back(seconds_of(to.time - from.time));
}

Status CountSession::report_interval(Run& run, const Moment& now) const {
  Table interval = run.rows.blank();
  interval.timestamp = seconds_of(now.time - run.start.time);
  add_run(run, run.interval_start, now, interval);
  run.interval_start = now;
  ++run.intervals;
  return run.on_interval(interval);
}

Status CountSession::begin_counting(Run& run) {
  if (std::ranges::any_of(*events_, is_cpu_time)) run.start.cpu = cpu_times_of(run.set.target());
  run.start.time = monotonic_nanos();
  run.interval_start = run.start;
  if (options_.timeout_nanos) loop_.end_after(options_.timeout_nanos);
  if (options_.interval_nanos) {
    loop_.every(options_.interval_nanos, [this, &run]() -> Status {
      SONDE_TRY(report_interval(run, SONDE_TRY(read(run))));
      if (run.intervals == options_.most_intervals) loop_.end_now();
      return {};
    });
  }
  if (run.probes) SONDE_TRY(run.probes->set_running(!options_.starts_disabled));
  if (!options_.starts_disabled) return run.set.enable();
  console_.note_as_perf("Events disabled");
  return {};
}

Status CountSession::obey(const ControlRequest& request, Run& run) {
  using enum ControlRequest::Verb;
  if (request.verb == kStop) loop_.end_now();
  if (request.verb == kList)
    for (const capture::Event& event : *events_) console_.note_as_perf(event.name);
  if (request.verb != kEnable && request.verb != kDisable) return {};
  SONDE_TRY(run.set.set_running(request.verb == kEnable, request.event));
  if (run.probes) SONDE_TRY(run.probes->set_running(request.verb == kEnable, request.event));
  console_.note_as_perf(request.confirmation());
  // An interval is either counted or not.
  return options_.interval_nanos ? report_interval(run, SONDE_TRY(read(run))) : Status();
}

void CountSession::add_command_times() {
  if (!table_.user) {
    table_.user.emplace();
    table_.system.emplace();
  }
  const CpuTimes times = cpu_times_of(loop_.command_usage());
  table_.user->add(seconds_of(times.user_nanos));
  table_.system->add(seconds_of(times.system_nanos));
}

Result<int> CountSession::run(const IntervalHandler& on_interval) {
  SONDE_TRY(loop_.prepare_next(command_));
  const capture::Target target = SONDE_TRY(choose_target());
  capture::EventSet set = SONDE_TRY(open(target));
  Rows rows = SONDE_TRY(Rows::of(*events_, set, options_.rows));
  if (table_.elapsed.runs() == 0) table_ = rows.blank();
  const Moment start{.time = monotonic_nanos(), .readings = std::vector<capture::Reading>(set.counters().size())};
  Run run{std::move(set), std::move(rows), on_interval, start, start};
  if (!probes_.empty()) run.probes.emplace(SONDE_TRY(probe::ProbeCounts::open(probes_, run.set)));
  if (target.attaches()) loop_.end_when([target] { return !capture::is_alive(target); });
  if (options_.delay_nanos > 0)
    loop_.after(options_.delay_nanos, [this, &run] { return begin_counting(run); });
  else
    SONDE_TRY(begin_counting(run));
  SONDE_TRY(loop_.start());
  while (SONDE_TRY(loop_.wait({control_.fd()})))
    SONDE_TRY(control_.serve([&](const ControlRequest& request) { return obey(request, run); }, console_));

  SONDE_TRY(run.set.disable());
  Moment end = SONDE_TRY(read(run));
  if (const uint64_t missed = run.probes ? SONDE_TRY(run.probes->take_missed()) : 0)
    console_.warn(
        fmt::format("the kernel missed up to {} hits of probes, so their counts may be too low", format_count(missed)));
  const int status = loop_.finish(console_);
  if (target.child > 0) {
    end.cpu = cpu_times_of(loop_.command_usage());
    add_command_times();
  }
  const bool has_had_all_intervals = options_.most_intervals && run.intervals == options_.most_intervals;
  if (options_.interval_nanos && !has_had_all_intervals) SONDE_TRY(report_interval(run, end));
  add_run(run, run.start, end, table_);
  return status;
}

std::string CountSession::title() const {
  const capture::Target& target = options_.target.target;
  if (!target.pids.empty()) return fmt::format("process id '{}'", id_list(target.pids));
  if (!target.tids.empty()) return fmt::format("thread id '{}'", id_list(target.tids));
  if (target.uid) return fmt::format("user '{}'", *target.uid);
  if (!target.cpus.empty()) return fmt::format("'CPU(s) {}'", id_list(target.cpus));
  if (options_.target.all_cpus || command_.empty() || !options_.events.cgroups.empty() || !options_.each_cgroup.empty())
    return "'system wide'";
  return fmt::format("'{}'", join(command_, " "));
}

}  // namespace sonde::counting
