// The recorder up to the moment before it starts: choosing, opening and describing the events.
#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "sonde/base/progress.h"
#include "sonde/bpf/waits.h"
#include "sonde/capture/limits.h"
#include "sonde/probe/events.h"
#include "sonde/record/busy_program.h"
#include "sonde/record/off_cpu.h"
#include "sonde/record/recorder.h"
#include "sonde/record/unwind_stage.h"
#include "sonde/runtimes/runtime.h"

namespace sonde::record {
namespace {

// Unwinding costs a hundred times more than a plain sample.
constexpr uint64_t kUnwindingFrequency = 999;

bool can_sample(capture::Event event, const capture::Kernel& kernel) {
  event.attr.freq = true;
  event.attr.sample_freq = 1;
  event.attr.precise_ip = 0;
  event.attr.branch_sample_type = 0;
  return capture::is_supported(event, kernel);
}

capture::CallGraph call_graph_for(Stacks stacks) {
  switch (stacks) {
    case Stacks::kAuto:
      return capture::CallGraph::kBoth;
    case Stacks::kFramePointers:
      return capture::CallGraph::kFramePointers;
    case Stacks::kDwarf:
      return capture::CallGraph::kStackCopy;
    case Stacks::kBranchStack:
      return capture::CallGraph::kBranchStack;
    case Stacks::kNone:
      break;
  }
  return capture::CallGraph::kNone;
}

// A second event doubles the descriptors, of which a process with many threads on a large machine has none to spare.
bool can_afford_tracking_apart(const capture::Target& target, const capture::Kernel& kernel) {
  constexpr uint64_t kMostDescriptors = 4096;
  constexpr uint64_t kShareOfLimit = 8;
  if (target.system_wide()) return true;
  const auto cpus = kernel.present_cpus();
  const auto threads = capture::list_threads(target);
  rlimit limit{};
  if (!cpus || !threads || ::getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;  // opening the events will say why
  return threads->size() * cpus->size() <= std::min<uint64_t>(kMostDescriptors, limit.rlim_max / kShareOfLimit);
}

// While one such BPF program runs, the kernel drops the hits of any tracepoint with another, as in an interrupt.
bool fires_only_in_tasks(std::string_view tracepoint) {
  for (const std::string_view prefix : {"syscalls/", "raw_syscalls/", "sched/sched_switch", "sched/sched_process_exec",
                                        "sched/sched_process_fork", "exceptions/page_fault_user", "task/"})
    if (tracepoint.starts_with(prefix)) return true;
  return false;
}

// Whether to take it unasked.
Status check_kernel_unwinder_suits(const std::vector<capture::Event>& events,
                                   const capture::SamplingOptions& sampling) {
  if (!bpf::KernelUnwinder::kIsDefault) return fail("the kernel unwinder is the default only on x86-64");
  for (const capture::Event& event : events) {
    if (!event.is_tracepoint()) continue;
    if (!fires_only_in_tasks(event.tracepoint)) return fail("'{}' may fire in an interrupt", event.name);
    const bool takes_every_hit = event.filter.empty() && event.cgroup.empty() && !event.attr.freq &&
                                 event.attr.sample_period <= 1 && sampling.period <= 1 && sampling.frequency == 0;
    if (!takes_every_hit) return fail("the kernel would unwind even the hits of '{}' that are not sampled", event.name);
  }
  return {};
}

// Unwinding while recording treats all events alike, and uses up the user's registers. Empty where nothing prevents it.
std::string_view obstacle_to_unwinding(const std::vector<capture::Event>& events,
                                       const capture::SamplingOptions& sampling) {
  if (sampling.only_kernel_frames) return "--kernel-callchains";
  if (sampling.asked_user_registers) return "--user-regs";
  const auto has_own_stacks = [](const capture::Event& event) { return event.call_graph || event.max_frames; };
  return std::ranges::any_of(events, has_own_stacks) ? "an event's own call-graph or max-stack" : "";
}

// With the modifiers and terms that the user gave, as in "cpu-clock:u".
std::string name_as_clock(const std::string& name) {
  for (const std::string_view word : {"cpu-cycles", "cycles"})
    if (name.starts_with(word)) return "cpu-clock" + name.substr(word.size());
  return "cpu-clock";
}

void describe_groups(const std::vector<capture::Event>& events, perfdata::Metadata& metadata) {
  for (uint32_t index = 1; index < events.size(); ++index) {
    if (!events[index].follows_leader) continue;
    if (!events[index - 1].follows_leader) metadata.groups.push_back({"{anon_group}", index - 1, 1});
    ++metadata.groups.back().members;
  }
}

}  // namespace

uint64_t off_beat_frequency(uint64_t nominal, uint64_t most, uint64_t chance) {
  constexpr uint64_t kLeastPerMille = 15;
  constexpr uint64_t kMostPerMille = 40;
  const uint64_t least_offset = nominal * kLeastPerMille / 1000;
  const uint64_t offsets = nominal * kMostPerMille / 1000 - least_offset + 1;
  const uint64_t offset = least_offset + chance / 2 % offsets;
  const bool goes_up = chance % 2 == 0 && nominal + offset <= most;
  return goes_up ? nominal + offset : nominal - offset;
}

Result<std::unique_ptr<Recorder>> Recorder::open(RecorderOptions options, const Console& console, HeldCommand command) {
  if ((!options.control.empty() || options.starts_disabled) && (options.off_cpu || options.feed))
    return usage_error("--control and -D -1 cannot pause off-CPU time or an analysis")
        .with_hint("use -D and --duration");
  const capture::Target target = SONDE_TRY(options.target.resolve(command.pid, !options.events.cgroups.empty()));
  std::unique_ptr<Recorder> recorder(new Recorder(std::move(options), console, std::move(command)));
  std::vector<capture::Event> events = SONDE_TRY(recorder->choose_events());
  SONDE_TRY(recorder->choose_stacks(events));
  SONDE_TRY(recorder->choose_clock(events));
  SONDE_TRY(recorder->choose_rate());
  // Before the events are open, since a child that comes after that is not left out.
  const std::vector<Notice> left_out = capture::notices_of_target(target);
  SONDE_TRY(recorder->open_events(std::move(events), target));
  console.show(left_out);
  SONDE_TRY(recorder->describe());
  recorder->explain_fallbacks();
  return recorder;
}

Environment Recorder::environment_for(const RecorderOptions& options, const std::vector<std::string>& command) {
  const bool has_stacks = options.stacks == Stacks::kAuto || (options.off_cpu && options.stacks == Stacks::kNone);
  // The files that they write are removed by the recorder, which must thus see every process that has the variables.
  const capture::Target& target = options.target.target;
  const bool sees_all =
      !target.attaches() && target.cpus.empty() && !options.target.no_inherit && options.events.cgroups.empty();
  const bool has_use = options.stacks != Stacks::kDwarf && (has_stacks || !options.feed);
  if (command.empty() || options.keeps_environment || !sees_all || !has_use) return {};
  const bool wants_kernel =
      options.unwinder == Unwinder::kKernel || (options.unwinder == Unwinder::kAuto && bpf::KernelUnwinder::kIsDefault);
  return runtimes::environment_for({join(command, " "), has_stacks, wants_kernel && bpf::check_requirements().ok()});
}

Status Recorder::choose_stacks(const std::vector<capture::Event>& events) {
  Stacks& stacks = options_.stacks;
  if (options_.off_cpu && stacks == Stacks::kNone) stacks = Stacks::kAuto;
  const std::string_view obstacle = obstacle_to_unwinding(events, options_.sampling);
  if (stacks == Stacks::kAuto && !obstacle.empty()) {
    if (!options_.sampling.only_kernel_frames)
      console_.show({.message = fmt::format("with {}, stacks follow frame pointers, as in perf", obstacle),
                     .hint = "--call-graph dwarf needs none",
                     .is_beyond_perf = true});
    stacks = Stacks::kFramePointers;
  }
  if (stacks == Stacks::kBranchStack && options_.sampling.branch_filter)
    return usage_error("--call-graph lbr takes the records that -b and -j need").with_hint("use -g with those");
  constexpr uint64_t kRingForCopies = uint64_t{4} << 20;
  const auto copies = [](const capture::Event& event) { return event.call_graph == capture::CallGraph::kStackCopy; };
  if (std::ranges::any_of(events, copies))
    options_.sampling.desired_ring_bytes = std::max(options_.sampling.desired_ring_bytes, kRingForCopies);
  if (options_.unwinder != Unwinder::kAuto && stacks != Stacks::kAuto)
    return usage_error("--unwinder is for stacks that are unwound while recording")
        .with_hint("drop it, or use -g in place of --call-graph");
  if (stacks == Stacks::kAuto && !unwinding_registers()) {
    console_.note("sonde cannot unwind on this architecture, so stacks follow frame pointers");
    stacks = Stacks::kFramePointers;
  }
  if (stacks == Stacks::kDwarf && !unwinding_registers())
    return usage_error("sonde cannot unwind on this architecture").with_hint("use --call-graph fp");
  options_.sampling.call_graph = call_graph_for(stacks);
  options_.sampling.user_registers = unwinding_registers();
  return {};
}

Status Recorder::choose_rate() {
  capture::SamplingOptions& sampling = options_.sampling;
  if (sampling.frequency && sampling.period) return usage_error("-F and -c exclude each other");
  sampling.delayed = options_.delay_nanos > 0 || options_.starts_disabled;
  if (options_.stacks == Stacks::kAuto) sampling.default_frequency = kUnwindingFrequency;
  if (sampling.period) return {};

  // A kernel without the setting has no perf events, as opening one will say.
  const uint64_t most = capture::kernel_setting("perf_event_max_sample_rate").value_or(INT64_MAX);
  uint64_t& frequency = sampling.frequency ? sampling.frequency : sampling.default_frequency;
  if (frequency > most) {
    if (options_.strict_frequency) return {};
    console_.warn(fmt::format("sampling at {} Hz, not {}: that is kernel.perf_event_max_sample_rate", most, frequency),
                  fmt::format("root can raise it with 'sysctl kernel.perf_event_max_sample_rate={}'", frequency));
    frequency = most;
  }
  // It is chosen once. PERF_EVENT_IOC_PERIOD restarts a clock's timer, so changing it again and again would never
  // sample a thread that runs for less than a period between two changes.
  // The clock is chance enough, and unlike the kernel's random numbers it never waits after a boot.
  const uint64_t chance = std::mt19937_64(monotonic_nanos())();
  if (!sampling.frequency) frequency = off_beat_frequency(frequency, most, chance);
  return {};
}

Result<std::vector<capture::Event>> Recorder::choose_events() {
  std::string_view defaults = "cycles";
  if (options_.off_cpu) defaults = "cpu-clock";  // off-CPU time is in nanoseconds, and only a clock can share its scale
  if (options_.feed) defaults = "";
  std::vector<capture::Event> events = SONDE_TRY(options_.events.resolve(options_.sources, defaults));
  const auto is_here = [&](const capture::Event& event) { return can_sample(event, options_.kernel); };
  if (options_.events.requests.empty() && defaults == "cycles" && !std::all_of(events.begin(), events.end(), is_here)) {
    events = {capture::software_event("cpu-clock", PERF_COUNT_SW_CPU_CLOCK)};
    lacks_cycles_ = true;
  }
  replace_missing_cycles(events);
  SONDE_TRY(find_probes(events));
  for (const capture::Event& event : events)
    if (event.tool != capture::Tool::kNone)
      return usage_error("'{}' cannot be sampled", event.name).with_hint("use 'sonde stat'");
  if (options_.feed) {
    const std::vector<capture::Event>& fed = options_.feed->program.events;
    events.insert(events.begin(), fed.begin(), fed.end());
  }
  if (options_.off_cpu) {
    off_cpu_event_ = events.size();
    events.push_back(off_cpu_event());
    if (!options_.sampling.clock) options_.sampling.clock = CLOCK_MONOTONIC;
  }
  if (options_.keeps_wakers) {
    waker_event_ = events.size();
    events.push_back(bpf::waker_program().events.front());
  }
  SONDE_TRY(options_.events.confine(events));
  return events;
}

void Recorder::replace_missing_cycles(std::vector<capture::Event>& events) {
  if (options_.events.requests.empty()) return;
  for (capture::Event& event : events) {
    // Where a clock is refused too, the fault is not in the counter.
    capture::Event clock = event;
    clock.attr.type = PERF_TYPE_SOFTWARE;
    clock.attr.config = PERF_COUNT_SW_CPU_CLOCK;
    if (!event.is_cycles() || can_sample(event, options_.kernel) || !can_sample(clock, options_.kernel)) continue;
    clock.name = name_as_clock(event.name);
    console_.show(
        {.message = fmt::format("this machine cannot sample '{}', so '{}' takes its place", event.name, clock.name),
         .hint = "its periods are nanoseconds; virtual machines often have no hardware counters",
         .is_beyond_perf = true});
    event = std::move(clock);
  }
}

Status Recorder::find_probes(std::vector<capture::Event>& events) {
  probe::EventProbes probes = SONDE_TRY(probe::EventProbes::take_from(events, bpf::ProbeJob::kRecord, console_));
  if (probes.empty()) return {};
  probes_ = std::make_unique<probe::EventProbes>(std::move(probes));
  options_.sampling.cpu = true;
  ask_for_busy_rings(options_);
  return {};
}

Status Recorder::choose_clock(const std::vector<capture::Event>& events) {
  std::optional<int>& clock = options_.sampling.clock;
  for (const capture::Event& event : events) {
    if (!clock || capture::can_use_clock(event, *clock)) continue;
    if (!options_.may_change_clock)
      return usage_error(
                 "the kernel cannot stamp '{}' with that clock: boottime, realtime and tai are for software events "
                 "only",
                 event.name)
          .with_hint("use -k monotonic or monotonic_raw, or -e cpu-clock");
    clock = CLOCK_MONOTONIC;
  }
  return {};
}

void Recorder::add_wakeups(const capture::Target& target, std::vector<capture::Event>& events) {
  const bpf::Program program = bpf::wakeup_program();
  auto tracer = bpf::Tracer::load(program, target);
  if (!tracer) {
    console_.warn(tracer.take_error().within("the wait for a CPU after a wake-up will count as sleep"));
    return;
  }
  wakeup_event_ = events.size();
  programs_.push_back({events.size(), tracer.take()});
  events.push_back(program.events.front());
}

Status Recorder::open_events(std::vector<capture::Event> events, const capture::Target& target) {
  if (options_.off_cpu) {
    if (!capture::may_observe_everything() && capture::paranoid_level() > 1)
      return fail("--off-cpu needs to see context switches, and kernel.perf_event_paranoid is above 1")
          .with_hint("run as root or with CAP_PERFMON, or after 'sysctl kernel.perf_event_paranoid=1'");
    add_wakeups(target, events);
  }
  if (options_.stacks != Stacks::kAuto || options_.unwinder == Unwinder::kCopy) return open_sampler(events, target);

  const size_t other_programs = programs_.size();
  Status opened = open_with_kernel_unwinder(events, target);
  if (opened) return {};
  if (options_.unwinder == Unwinder::kKernel) return opened.take_error().within("--unwinder kernel");
  why_copies_ = opened.error().message;
  programs_.erase(programs_.begin() + static_cast<ptrdiff_t>(other_programs), programs_.end());
  sampler_.reset();
  kernel_unwinder_.reset();
  options_.sampling.call_graph = call_graph_for(Stacks::kAuto);
  return open_sampler(events, target);
}

Status Recorder::open_with_kernel_unwinder(std::vector<capture::Event> events, const capture::Target& target) {
  if (options_.unwinder == Unwinder::kAuto) SONDE_TRY(check_kernel_unwinder_suits(events, options_.sampling));
  kernel_unwinder_ = SONDE_TRY(bpf::KernelUnwinder::load());
  const size_t fed_events = options_.feed ? options_.feed->program.events.size() : 0;
  std::vector<capture::Event> tracepoints;
  for (capture::Event& event : std::span(events).subspan(fed_events)) {
    if (event.is_tracepoint())
      tracepoints.push_back(event);
    else if (!event.hidden && !event.only_read && !event.is_software(PERF_COUNT_SW_BPF_OUTPUT))
      event.program = kernel_unwinder_->sample_program();
  }
  if (!tracepoints.empty()) {
    const bpf::Program program = bpf::tracepoint_unwinder_program(std::move(tracepoints));
    bpf::Tracer tracer = SONDE_TRY(bpf::Tracer::load(program, target, kernel_unwinder_.get()));
    programs_.push_back({0, std::move(tracer)});
  }
  events.push_back(bpf::stack_report_event());
  options_.sampling.call_graph = capture::CallGraph::kReported;
  return open_sampler(std::move(events), target);
}

Status Recorder::open_sampler(std::vector<capture::Event> events, const capture::Target& target) {
  if (options_.feed) {
    bpf::Tracer tracer = SONDE_TRY(bpf::Tracer::load(options_.feed->program, target, kernel_unwinder_.get()));
    programs_.push_back({0, std::move(tracer)});
  }
  if (probes_) {
    bpf::Tracer tracer = SONDE_TRY(bpf::Tracer::load(probes_->program(target), target, kernel_unwinder_.get()));
    programs_.push_back({probe::EventProbes::first_in(events), std::move(tracer), /*is_for_probes=*/true});
  }
  if (waker_event_) {
    bpf::Tracer tracer = SONDE_TRY(bpf::Tracer::load(bpf::waker_program(), target, kernel_unwinder_.get()));
    programs_.push_back({*waker_event_, std::move(tracer)});
  }
  capture::SamplingOptions sampling = options_.sampling;
  sampling.switch_events |= options_.off_cpu;
  sampling.tracks_apart = !options_.control.empty() || can_afford_tracking_apart(target, options_.kernel);
  const bool feeds_stacks = options_.feed && options_.stacks != Stacks::kNone;
  sampling.bursts = probes_ || feeds_stacks || capture::is_burst(events, sampling);
  sampling.floods = capture::is_flood(events, sampling);
  options_.sampling.bursts = sampling.bursts;
  options_.sampling.floods = sampling.floods;
  sampler_.emplace(SONDE_TRY(capture::Sampler::open(std::move(events), target, sampling, options_.kernel)));
  if (kernel_unwinder_) SONDE_TRY(kernel_unwinder_->connect(*sampler_));
  opened_at_ = monotonic_nanos();
  // From the last, since those that unwind may fail, and the others then serve the next sampler.
  for (auto program = programs_.rbegin(); program != programs_.rend(); ++program)
    SONDE_TRY(program->tracer.attach(*sampler_, program->first_event));
  return {};
}

void Recorder::explain_fallbacks() const {
  const capture::EventSet& set = sampler_->event_set();
  if (set.fell_back_to_user_space())
    console_.note(
        fmt::format("sampling user space only, as kernel.perf_event_paranoid is {}", capture::paranoid_level()));
  console_.show(set.concessions());
  if (options_.sampling.ring_bytes > sampler_->ring_bytes())
    console_.warn(fmt::format("each ring is {}: no more memory can be locked", format_size(sampler_->ring_bytes())),
                  "raise 'ulimit -l' or kernel.perf_event_mlock_kb");
  if (set.threads_in_doubt())
    console_.warn(fmt::format("{} threads began while sonde attached, and may be missing", set.threads_in_doubt()),
                  "start the program under sonde, or use -a");
  console_.debug(fmt::format("{} descriptors, {} rings of {}", set.counters().size(), sampler_->ring_count(),
                             format_size(sampler_->ring_bytes())));
  if (kernel_unwinder_)
    console_.debug(
        fmt::format("unwinder: kernel, with {} of rules and {} for each CPU; it copies {} where it lacks a rule",
                    format_size(bpf::RuleTable::size_in_bytes()), format_size(bpf::KernelUnwinder::bytes_per_cpu()),
                    format_size(sampler_->stack_bytes())));
  else if (options_.stacks == Stacks::kAuto)
    console_.debug(why_copies_.empty() ? "unwinder: copy" : "unwinder: copy, as " + why_copies_);
  for (const capture::Event& event : set.events())
    console_.debug(fmt::format("{}: type {}, config {:#x}, {} {}, sample_type {:#x}, stack window {}", event.name,
                               event.attr.type, event.attr.config, event.attr.freq ? "frequency" : "period",
                               event.attr.sample_period, event.attr.sample_type, event.attr.sample_stack_user));
}

std::vector<perfdata::Event> Recorder::events_as_opened() const {
  std::vector<perfdata::Event> events;
  for (const capture::Event& event : sampler_->events())
    events.push_back({event.attr, event.name, sampler_->ids(events.size())});
  return events;
}

// As they are after the StackJoiner, if there is one.
std::vector<perfdata::Event> Recorder::events_with_stacks() const {
  std::vector<perfdata::Event> events = events_as_opened();
  for (perfdata::Event& event : events) {
    if (!kernel_unwinder_ || !(event.attr.sample_type & PERF_SAMPLE_CALLCHAIN)) continue;
    event.attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.attr.sample_regs_user = unwinding_registers();
    event.attr.sample_stack_user = sampler_->stack_bytes();
  }
  return events;
}

Status Recorder::describe() {
  const std::vector<capture::Event>& opened = sampler_->events();
  std::vector<perfdata::Event>& listed = metadata_.events;
  std::vector<perfdata::Event> all = events_as_opened();
  for (size_t index = 0; index < all.size(); ++index) {
    perfdata::Event& event = all[index];
    if (options_.stacks == Stacks::kAuto) event.attr = attr_after_unwinding(event.attr);
    if (index == off_cpu_event_) event.attr.config = PERF_COUNT_SW_BPF_OUTPUT;  // as perf has it
    if (!opened[index].hidden) {
      listed.push_back(std::move(event));
      continue;
    }
    // Hidden events come last. Their records, which are never samples, pass for the first event's.
    perfdata::Event& first = listed.front();
    first.ids.insert(first.ids.end(), event.ids.begin(), event.ids.end());
    if (opened[index].tracking) capture::copy_tracking(event.attr, first.attr);
  }
  listed.front().attr.context_switch = options_.sampling.switch_events;
  describe_groups(opened, metadata_);
  for (const perfdata::Event& event : listed)
    if (event.attr.branch_sample_type && !(event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
      metadata_.other_features[perfdata::kFeatureBranchStack] = "";

  capture::TracingData tracing = SONDE_TRY(capture::read_tracing_data(opened, options_.sources));
  if (options_.feed) options_.feed->describe(metadata_, tracing);
  if (probes_) probes_->describe(probe::EventProbes::first_in(opened), metadata_, tracing);
  if (waker_event_) bpf::describe_waker(listed[*waker_event_], tracing);
  if (!tracing.formats.empty()) metadata_.tracing_data = tracing.encode();
  capture::describe_host(options_.sources, metadata_);
  if (options_.sampling.clock) capture::describe_clock(*options_.sampling.clock, metadata_);
  metadata_.version = fmt::format("sonde {}", options_.version);
  if (options_.stacks == Stacks::kAuto) metadata_.unwinder = kernel_unwinder_ ? "kernel" : "copy";
  metadata_.command_line = options_.command_line;
  return {};
}

}  // namespace sonde::record
