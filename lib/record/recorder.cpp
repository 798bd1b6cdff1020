// The recorder from its start to its end. recorder_setup.cpp has what comes before.
#include "sonde/record/recorder.h"

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/probe/events.h"
#include "sonde/record/generated_code_stage.h"
#include "sonde/record/kernel_stacks.h"
#include "sonde/record/off_cpu.h"
#include "sonde/record/queue.h"
#include "sonde/record/runtime_stage.h"
#include "sonde/record/unwind_stage.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/symbols/map_identifier.h"

namespace sonde::record {
namespace {

constexpr uint64_t kLookAroundPeriod = kNanosPerSecond / 5;
constexpr uint64_t kDirectRingPeriod = kNanosPerSecond / 100;  // such a ring wakes nobody
constexpr size_t kLongestComm = 15;
// How many rounds a record can be held back by ordering.
constexpr int kRoundsHeld = 2;

}  // namespace

// Completes the map records that lack a build id. It comes before the queue, while the file is still the one mapped.
class IdentifyStage : public capture::Stage {
 public:
  IdentifyStage(capture::RecordSink& next, const std::vector<perfdata::Event>& events) : Stage(next), events_(events) {}

  std::string_view identify(std::string_view records) { return identifier_.identify(records, events_); }
  Status write(std::string_view records) override { return next_.write(identify(records)); }

 private:
  perfdata::EventTable events_;
  symbols::MapIdentifier identifier_;
};

Recorder::Recorder(RecorderOptions options, const Console& console, HeldCommand command)
    : options_(std::move(options)), console_(console), command_(std::move(command)) {}

Recorder::~Recorder() = default;

void Recorder::track_runtimes() {
  if (options_.stacks == Stacks::kDwarf) return;
  runtimes::TrackerOptions tracked{.has_stacks = options_.stacks == Stacks::kAuto,
                                   .kernel = kernel_unwinder_ ? &kernel_unwinder_->python() : nullptr,
                                   .command = command_.pid,
                                   .sees_only_command = sampler_->event_set().target().child > 0,
                                   .environment = command_.environment};
  runtimes_ = std::make_unique<runtimes::Tracker>(events_with_stacks(), std::move(tracked));
}

void Recorder::build_stages(capture::RecordSink& sink) {
  const std::vector<perfdata::Event> events = events_with_stacks();
  const bool unwinds = options_.stacks == Stacks::kAuto;
  first_stage_ = &sink;
  if (off_cpu_event_) {
    const perfdata::Event& switches = events[*off_cpu_event_];
    OffCpuStage::Setup setup{perfdata::SampleLayout(unwinds ? attr_after_unwinding(switches.attr) : switches.attr),
                             switches.ids};
    if (wakeup_event_) {
      setup.wakeup_ids = events[*wakeup_event_].ids;
      setup.wakeup_layout.emplace(events[*wakeup_event_].attr);
    }
    setup.keep_switch_records = options_.sampling.switch_events;
    off_cpu_ = std::make_unique<OffCpuStage>(*first_stage_, setup);
    first_stage_ = off_cpu_.get();
  }
  // Off-CPU time needs the order, whether or not there is anything to unwind.
  if (orders_records()) {
    UnwindStage::Setup setup{events, unwinds};
    if (unwinds) setup.runtimes = runtimes_.get();
    if (kernel_unwinder_) {
      setup.kernel_rules = &kernel_unwinder_->rules();
      setup.long_copies = &long_copies_;
    }
    unwinder_ = std::make_unique<UnwindStage>(*first_stage_, std::move(setup));
    first_stage_ = unwinder_.get();
  }
  if (runtimes_) {
    runtime_stage_ = std::make_unique<RuntimeStage>(*first_stage_, events, *runtimes_, !unwinds);
    first_stage_ = runtime_stage_.get();
  }
  generated_code_ = std::make_unique<GeneratedCodeStage>(*first_stage_, events);
  first_stage_ = generated_code_.get();
  first_stage_ = &queue_.emplace(*first_stage_, events, options_.queue_bytes);
  if (unwinder_) unwinder_->watch_for_backlog([queue = &*queue_] { return queue->has_waiting(); });
  identifier_ = std::make_unique<IdentifyStage>(*first_stage_, events);
  first_stage_ = identifier_.get();
  if (kernel_unwinder_)
    first_stage_ = &joiner_.emplace(*first_stage_, events_as_opened(), kernel_unwinder_->report_event(), long_copies_);
}

Status Recorder::start(capture::RecordSink& sink, const std::function<Status()>& release_command) {
  track_runtimes();
  build_stages(sink);
  const bool targets_command = sampler_->event_set().target().child > 0;
  // Tracking starts before /proc is read, so that nothing falls between the two. Where it has an event to itself,
  // sampling starts after that work, which thus stays out of the profile.
  const bool tracks_apart = sampler_->events().back().tracking;
  SONDE_TRY(sampler_->start_tracking());
  if (!tracks_apart) SONDE_TRY(enable());
  SONDE_TRY(synthesize_tasks());
  // A command need not wait for that, unless it would fill the rings meanwhile.
  const bool releases_first = targets_command && !expects_bursts();
  if (!releases_first) synthesize_kernel();
  if (tracks_apart && !options_.sampling.delayed) SONDE_TRY(enable());
  if (release_command) SONDE_TRY(release_command());
  if (releases_first) synthesize_kernel();
  if (options_.delay_nanos) enable_at_ = monotonic_nanos() + options_.delay_nanos;
  look_around_at_ = monotonic_nanos() + kLookAroundPeriod;
  return {};
}

capture::Synthesizer Recorder::synthesizer() const {
  return {sampler_->layout(), metadata_.events.front().ids.front()};
}

void Recorder::synthesize_kernel() {
  const std::vector<capture::Event>& events = sampler_->events();
  if (std::all_of(events.begin(), events.end(), [](const auto& event) { return event.attr.exclude_kernel; })) return;
  const std::string records = synthesizer().kernel();
  if (records.empty())
    console_.warn("the kernel's addresses are hidden, so its functions will have no names",
                  "run as root, or after 'sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'");
  synthesized_.insert(0, records);
}

Status Recorder::synthesize_tasks() {
  const capture::EventSet& set = sampler_->event_set();
  const Synthesis& wanted = options_.synthesis;
  if (options_.sampling.cgroups && wanted.cgroups) synthesized_ += synthesizer().cgroups();
  if (const pid_t child = set.target().child; child > 0) {
    if (options_.sampling.namespaces) synthesized_ += synthesizer().namespaces({child, child});
    synthesized_ += synthesizer().name({child, child}, base_name(command_.program).substr(0, kLongestComm));
    return {};
  }
  if (!wanted.tasks) return {};
  const std::vector<capture::Thread> threads =
      set.target().system_wide() ? SONDE_TRY(capture::list_threads(set.target())) : set.threads();
  std::string records;
  for (auto first = threads.begin(); first != threads.end();) {
    const auto last = std::find_if(first, threads.end(), [&](const auto& thread) { return thread.pid != first->pid; });
    records += synthesizer().process({first, last}, metadata_.events.front().attr.mmap_data, wanted.maps);
    if (options_.sampling.namespaces) records += synthesizer().namespaces(*first);
    first = last;
  }
  // This opens every mapped file. Left to the first round, it would keep us from the rings while they fill.
  const std::string_view identified = identifier_->identify(records);
  synthesized_.insert(0, identified);
  if (runtimes_) {  // so that the first samples have their frames
    runtimes_->observe(identified);
    runtimes_->end_round();
  }
  return {};
}

// Threads that are asleep already will not switch out, which is when their stack is taken.
// None where no thread can have been asleep when sampling begins.
std::optional<capture::Target> Recorder::possible_sleepers() const {
  capture::Target sleepers = sampler_->event_set().target();
  // A thread's CPU and cgroup are known only when it switches.
  if (!off_cpu_event_ || !sleepers.cpus.empty() || !options_.events.cgroups.empty()) return std::nullopt;
  if (sleepers.child > 0) {
    if (options_.delay_nanos == 0) return std::nullopt;  // it has not begun
    sleepers.pids = {sleepers.child};
    sleepers.descendants = sleepers.inherit;
    sleepers.child = -1;
  }
  return sleepers;
}

void Recorder::synthesize_sleepers(const capture::Target& sleepers, std::string_view kallsyms) {
  const auto threads = capture::list_threads(sleepers);
  if (!threads) return;  // they have exited
  synthesized_ += sample_sleeping_threads(*threads, events_with_stacks()[*off_cpu_event_].attr,
                                          sampler_->ids(*off_cpu_event_).front(), kallsyms, runtimes_.get());
}

Status Recorder::enable() {
  const std::optional<capture::Target> sleepers = possible_sleepers();
  const std::string kallsyms = sleepers ? kallsyms_for_stacks() : "";  // while the rings cannot fill
  SONDE_TRY(sampler_->enable());
  enable_at_ = kNever;
  if (options_.duration_nanos) stop_at_ = monotonic_nanos() + options_.duration_nanos;
  if (sleepers) synthesize_sleepers(*sleepers, kallsyms);
  return {};
}

Status Recorder::set_running(bool is_on, std::string_view event) {
  enable_at_ = kNever;
  if (is_on && options_.duration_nanos && stop_at_ == kNever) stop_at_ = monotonic_nanos() + options_.duration_nanos;
  return sampler_->set_running(is_on, event);
}

Status Recorder::drain_programs() {
  for (AttachedProgram& program : programs_) {
    const std::string_view records = SONDE_TRY(program.tracer.drain());
    SONDE_TRY(sampler_->add_records(*first_stage_, records));
    const uint64_t dropped = SONDE_TRY(program.tracer.take_dropped());
    SONDE_TRY(sampler_->add_loss(*first_stage_, dropped));
  }
  return {};
}

Status Recorder::deliver_round() {
  if (!synthesized_.empty()) {
    SONDE_TRY(identifier_->write(synthesized_));  // its samples have their stacks already
    std::string().swap(synthesized_);             // gives its memory back, which for a large system is much
  }
  SONDE_TRY(sampler_->drain(*first_stage_));
  SONDE_TRY(drain_programs());
  if (joiner_) {
    kernel_unwinder_->end_round();
    pacer_.end_round(joiner_->counts());
  }
  return first_stage_->end_round();
}

Status Recorder::follow_hotplug() {
  const std::vector<int> resumed = SONDE_TRY(sampler_->follow_hotplug());
  if (resumed.empty()) return {};
  if (kernel_unwinder_) SONDE_TRY(kernel_unwinder_->connect(*sampler_));
  for (AttachedProgram& program : programs_) SONDE_TRY(program.tracer.reconnect(*sampler_));
  if (!sampler_->event_set().target().system_wide()) return {};  // a task's own counters were ready for it
  SONDE_TRY(synthesize_tasks());                                 // any that began there before we noticed
  for (const int cpu : resumed) console_.note(fmt::format("CPU {} has come online, and is observed from now on", cpu));
  return {};
}

uint64_t Recorder::patience_nanos() const {
  if (!synthesized_.empty()) return 0;
  const bool polls = std::ranges::any_of(programs_, &bpf::Tracer::is_direct, &AttachedProgram::tracer);
  uint64_t longest = polls ? kDirectRingPeriod : std::min(options_.round_nanos, kLookAroundPeriod);
  if (joiner_) longest = std::min(longest, pacer_.patience_nanos());
  if (runtimes_) longest = std::min(longest, runtimes_->patience_nanos());
  const uint64_t due = std::min(enable_at_, stop_at_);
  return std::min(longest, due - std::min(due, monotonic_nanos()));
}

Result<bool> Recorder::step() {
  SONDE_TRY(deliver_round());
  const uint64_t now = monotonic_nanos();
  if (now >= enable_at_) SONDE_TRY(enable());
  // A little early rather than with a wake-up of its own.
  if (now + kLookAroundPeriod / 2 >= look_around_at_) {
    look_around_at_ = now + kLookAroundPeriod;
    SONDE_TRY(follow_hotplug());
    if (!capture::is_alive(sampler_->event_set().target())) return false;
  }
  return now < stop_at_ && first_stage_->wants_more();
}

Status Recorder::snapshot() {
  for (int round = 0; round <= kRoundsHeld; ++round) SONDE_TRY(deliver_round());
  return first_stage_->snapshot();
}

Status Recorder::finish() {
  SONDE_TRY(deliver_round());
  if (off_cpu_) off_cpu_->set_end_time(capture::clock_nanos(*options_.sampling.clock));
  SONDE_TRY(drain_programs());
  SONDE_TRY(sampler_->stop(*first_stage_));
  explain_unwinding();
  return first_stage_->finish();
}

void Recorder::explain_unwinding() const {
  if (!joiner_) return;
  const bpf::WalkCounts& counts = joiner_->counts();
  const uint64_t all = counts.in_kernel + counts.copied + counts.unreported;
  const auto share = [&](uint64_t count) {
    return all ? 100.0 * static_cast<double>(count) / static_cast<double>(all) : 0;
  };
  console_.debug(fmt::format("of {} user stacks, {:.1f}% were unwound in the kernel and {:.1f}% from a copy",
                             format_count(all), share(counts.in_kernel), share(counts.copied)));
}

Losses Recorder::losses() const {
  Losses lost{sampler_->losses(), queue_ ? queue_->shed() : perfdata::Shed()};
  if (joiner_) lost.shed.stack_copies += joiner_->counts().unreported;
  return lost;
}

std::vector<Notice> Recorder::loss_notices() const {
  const Losses lost = losses();
  std::string less = options_.sampling.copies_stacks() || kernel_unwinder_
                         ? "lower -F, copy less stack (--call-graph auto,16K), or use --call-graph fp"
                         : "record less (a lower -F, fewer events, a --filter)";
  if (!replay::has_rate(metadata_)) less = "choose fewer events or tasks";
  std::vector<Notice> notices;
  if (lost.by_kernel.throttles)
    notices.push_back(
        {fmt::format("the kernel paused sampling {} times, because it took too long", lost.by_kernel.throttles),
         "lower -F, or raise -c"});
  if (lost.by_kernel.skipped) notices.push_back(replay::skipped_samples_notice(lost.by_kernel.skipped));
  if (lost.by_kernel.records) {
    const uint64_t direct_bytes = options_.feed ? options_.feed->program.direct_ring_bytes : 0;
    const uint64_t ring_bytes = std::max(sampler_->ring_bytes(), direct_bytes);
    const uint64_t advised_kilobytes = 4 * ring_bytes / 1024;
    notices.push_back(
        {fmt::format("{} were lost: sonde could not keep up with a ring of {}", describe_lost(lost.by_kernel),
                     format_size(ring_bytes)),
         fmt::format("use larger rings (-m {}K; 'ulimit -l' bounds them), or {}", advised_kilobytes, less)});
  }
  if (lost.shed.any())
    notices.push_back(
        {fmt::format("{} could not keep up, so sonde dropped {}",
                     options_.stacks == Stacks::kAuto ? "unwinding" : "the output", describe_shed(lost.shed)),
         less});
  for (const AttachedProgram& program : programs_)
    if (program.is_for_probes) std::ranges::move(probe::notices_of_values(program.tracer), std::back_inserter(notices));
  if (!runtimes_) return notices;
  for (Notice& notice : runtimes_->notices()) notices.emplace_back(std::move(notice)).is_beyond_perf = true;
  return notices;
}

std::string describe_lost(const capture::Losses& lost) {
  if (!lost.not_samples) return fmt::format("{} records", format_count(lost.records));
  const uint64_t others = std::min(*lost.not_samples, lost.records);
  if (others == 0) return fmt::format("{} samples", format_count(lost.records));
  return fmt::format("{} samples and {} map and task records", format_count(lost.records - others),
                     format_count(others));
}

std::string describe_shed(const perfdata::Shed& shed) {
  return fmt::format("the stack copies of {} samples, {} whole samples and {} map and task records",
                     format_count(shed.stack_copies), format_count(shed.samples), format_count(shed.task_records));
}

}  // namespace sonde::record
