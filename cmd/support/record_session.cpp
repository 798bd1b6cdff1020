#include "support/record_session.h"

#include <algorithm>

#include "sonde/base/progress.h"
#include "support/end_workload.h"
#include "support/unwind_stage.h"

namespace sonde::cmd {
namespace {

// Ordering holds records back for two rounds, and a kill must lose less than a second.
constexpr uint64_t kTickNanos = kNanosPerSecond / 5;
constexpr uint64_t kDirectRingNanos = kNanosPerSecond / 100;

}  // namespace

RecordSession::~RecordSession() = default;

bool RecordSession::is_threaded() const {
  return setup_.sink_is_slow || options_.off_cpu || options_.sampling.copies_stacks();
}

void RecordSession::build_stages(capture::RecordSink& sink) {
  first_stage_ = &sink;
  if (off_cpu_event_) {
    off_cpu_ = std::make_unique<capture::OffCpuStage>(
        *first_stage_,
        capture::OffCpuStage::Setup{sampler_->layout(), sampler_->ids(*off_cpu_event_),
                                    wakeup_event_ ? sampler_->ids(*wakeup_event_) : std::vector<uint64_t>(),
                                    options_.sampling.switch_events});
    first_stage_ = off_cpu_.get();
  }
  if (off_cpu_ || options_.stacks == Stacks::kAuto) {
    unwinder_ = make_unwind_stage(*first_stage_, events_as_opened(), options_.stacks == Stacks::kAuto);
    first_stage_ = unwinder_.get();
  }
  if (is_threaded()) {
    queue_ = std::make_unique<capture::RecordQueue>(*first_stage_, events_as_opened());
    first_stage_ = queue_.get();
  }
}

Status RecordSession::start(capture::RecordSink& sink) {
  build_stages(sink);
  const capture::Target& target = sampler_->event_set().target();
  // Tracking starts before /proc is read, so that nothing falls between the two. Where it has an event to itself,
  // sampling starts after that work, which thus stays out of the profile.
  const bool tracks_apart = sampler_->events().back().tracking;
  SONDE_TRY(sampler_->start_tracking());
  if (!tracks_apart) SONDE_TRY(enable());
  SONDE_TRY(synthesize_tasks());
  if (target.child < 0) synthesize_kernel();
  if (tracks_apart && options_.delay_nanos == 0) SONDE_TRY(enable());
  if (workload_) SONDE_TRY(workload_->start());
  if (target.child > 0) synthesize_kernel();
  if (options_.delay_nanos) enable_at_ = monotonic_nanos() + options_.delay_nanos;
  tick_at_ = monotonic_nanos() + kTickNanos;
  return {};
}

capture::Synthesizer RecordSession::synthesizer() const {
  return {sampler_->layout(), metadata_.events.front().ids.front()};
}

void RecordSession::synthesize_kernel() {
  const std::vector<capture::Event>& events = sampler_->events();
  if (std::all_of(events.begin(), events.end(), [](const auto& event) { return event.attr.exclude_kernel; })) return;
  const std::string records = synthesizer().kernel();
  if (records.empty())
    console_.warn("the kernel's addresses are hidden, so its functions will have no names",
                  "run as root, or after 'sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'");
  synthesized_.insert(0, records);
}

Status RecordSession::synthesize_tasks() {
  const capture::EventSet& set = sampler_->event_set();
  if (const pid_t child = set.target().child; child > 0) {
    synthesized_ += synthesizer().name({child, child}, base_name(setup_.command.front()).substr(0, 15));
    return {};
  }
  const std::vector<capture::Thread> threads =
      set.target().system_wide() ? SONDE_TRY(capture::list_threads(set.target())) : set.threads();
  std::string records;
  for (auto first = threads.begin(); first != threads.end();) {
    const auto last = std::find_if(first, threads.end(), [&](const auto& thread) { return thread.pid != first->pid; });
    records += synthesizer().process({first, last}, metadata_.events.front().attr.mmap_data);
    first = last;
  }
  synthesized_.insert(0, records);
  return {};
}

Status RecordSession::enable() {
  SONDE_TRY(sampler_->enable());
  enable_at_ = UINT64_MAX;
  if (options_.duration_nanos) stop_at_ = monotonic_nanos() + options_.duration_nanos;
  const capture::Target& target = sampler_->event_set().target();
  // A thread's CPU and cgroup are known only when it switches.
  if (!off_cpu_event_ || !target.cpus.empty() || !options_.events.cgroups.empty()) return {};
  capture::Target sleepers = target;
  if (const pid_t child = std::exchange(sleepers.child, -1); child > 0) {
    if (options_.delay_nanos == 0) return {};
    sleepers.pids = {child};
    sleepers.descendants = target.inherit;
  }
  synthesized_ += capture::sample_sleeping_threads(capture::list_threads(sleepers).value_or({}),
                                                   sampler_->events()[*off_cpu_event_].attr,
                                                   sampler_->ids(*off_cpu_event_).front());
  return {};
}

Status RecordSession::drain_tracers() {
  for (auto& entry : tracers_) {
    SONDE_TRY(sampler_->add_records(*first_stage_, SONDE_TRY(entry.second.drain())));
    SONDE_TRY(sampler_->add_loss(*first_stage_, SONDE_TRY(entry.second.take_dropped())));
  }
  return {};
}

Status RecordSession::deliver_round() {
  if (!synthesized_.empty()) SONDE_TRY(first_stage_->write(std::exchange(synthesized_, {})));
  SONDE_TRY(sampler_->drain(*first_stage_));
  SONDE_TRY(drain_tracers());
  return first_stage_->end_round();
}

Result<bool> RecordSession::handle_signals() {
  while (const auto signal = signals_.take()) {
    if (*signal == SIGUSR2) {
      // Two more rounds bring out what the stages are holding back.
      for (int round = 0; round < 2; ++round) SONDE_TRY(deliver_round());
      SONDE_TRY(first_stage_->snapshot());
    } else if (asks_to_stop(*signal)) {
      interrupted_ = true;
    } else if (workload_ && workload_->try_wait()) {
      return false;
    }
  }
  return !interrupted_;
}

Result<bool> RecordSession::tick() {
  tick_at_ = monotonic_nanos() + kTickNanos;
  for (const int cpu : SONDE_TRY(sampler_->follow_hotplug())) {
    SONDE_TRY(synthesize_tasks());  // any that began there before we noticed
    for (auto& entry : tracers_) SONDE_TRY(entry.second.reconnect(*sampler_));
    console_.note(fmt::format("CPU {} has come online, and is observed from now on", cpu));
  }
  return capture::is_alive(sampler_->event_set().target());
}

Result<bool> RecordSession::step(int wake_fd) {
  const bool polls = !tracers_.empty() && tracers_.front().second.is_direct();
  const uint64_t wake_at =
      std::min({tick_at_, enable_at_, stop_at_, polls ? monotonic_nanos() + kDirectRingNanos : UINT64_MAX});
  const int others[] = {signals_.fd(), wake_fd};
  if (synthesized_.empty()) SONDE_TRY(sampler_->wait(wake_at - std::min(wake_at, monotonic_nanos()), others));
  SONDE_TRY(deliver_round());
  if (!SONDE_TRY(handle_signals())) return false;
  const uint64_t now = monotonic_nanos();
  if (now >= enable_at_) SONDE_TRY(enable());
  if (now >= tick_at_ && !SONDE_TRY(tick())) return false;
  return now < stop_at_ && first_stage_->wants_more();
}

Status RecordSession::finish() {
  if (!synthesized_.empty()) SONDE_TRY(deliver_round());
  if (off_cpu_) off_cpu_->set_end_time(capture::clock_nanos(*options_.sampling.clock));
  SONDE_TRY(drain_tracers());
  SONDE_TRY(sampler_->stop(*first_stage_));
  SONDE_TRY(first_stage_->finish());
  lost_ = sampler_->losses().records;
  warn_of_losses();
  return {};
}

Status RecordSession::run() {
  while (SONDE_TRY(step())) continue;
  return finish();
}

void RecordSession::warn_of_losses() const {
  const capture::Losses& losses = sampler_->losses();
  if (losses.throttles)
    console_.warn(fmt::format("the kernel paused sampling {} times, because it took too long", losses.throttles),
                  "lower -F, or raise -c");
  if (losses.records == 0) return;
  const uint64_t ring_bytes =
      std::max(sampler_->ring_bytes(), setup_.feed ? setup_.feed->program.direct_ring_bytes : 0);
  const bool copies_stacks = options_.sampling.copies_stacks();
  const std::string less = copies_stacks ? "lower -F, copy less stack (--call-graph auto,16K), or use --call-graph fp"
                                         : "record less (a lower -F, fewer events, a --filter)";
  if (queue_ && queue_->overflowed())
    console_.warn(fmt::format("{} records were lost: {} could not keep up", format_count(losses.records),
                              options_.stacks == Stacks::kAuto ? "unwinding" : "writing"),
                  less);
  else
    console_.warn(
        fmt::format("{} records were lost: sonde could not keep up with a ring of {}", format_count(losses.records),
                    format_size(ring_bytes)),
        fmt::format("use larger rings (-m {}K; 'ulimit -l' bounds them), or {}", ring_bytes * 4 / 1024, less));
}

int RecordSession::end_workload() {
  return workload_ ? cmd::end_workload(*workload_, signals_, interrupted_, console_) : 0;
}

}  // namespace sonde::cmd
