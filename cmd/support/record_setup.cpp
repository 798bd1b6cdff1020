// RecordSession up to the moment before it starts: choosing, opening and describing the events.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "sonde/capture/limits.h"
#include "support/record_session.h"
#include "support/unwind_stage.h"

namespace sonde::cmd {
namespace {

bool can_sample(capture::Event event) {
  event.attr.freq = true;
  event.attr.sample_freq = 1;
  return capture::is_supported(event);
}

void describe_groups(const std::vector<capture::Event>& events, perfdata::Metadata& metadata) {
  for (uint32_t index = 1; index < events.size(); ++index) {
    if (!events[index].follows_leader) continue;
    if (!events[index - 1].follows_leader) metadata.groups.push_back({"{anon_group}", index - 1, 1});
    ++metadata.groups.back().members;
  }
}

}  // namespace

RecordSession::RecordSession(const CaptureOptions& options, SessionSetup setup, Console& console, SignalWatcher signals)
    : options_(options),
      setup_(std::move(setup)),
      console_(console),
      signals_(std::move(signals)),
      sources_(host_event_sources()) {}

Result<std::unique_ptr<RecordSession>> RecordSession::open(const CaptureOptions& options, const SessionSetup& setup,
                                                           Invocation& invocation) {
  SignalWatcher signals = SONDE_TRY(SignalWatcher::create({SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGUSR2}));
  std::unique_ptr<RecordSession> session(new RecordSession(options, setup, invocation.console, std::move(signals)));
  SONDE_TRY(session->choose_rate());
  // Forked first, so that it has neither our raised limits nor our private mounts.
  if (!setup.command.empty())
    session->workload_.emplace(SONDE_TRY(Workload::spawn(setup.command, [&] {
      if (setup.output_takes_stdout) ::dup2(STDERR_FILENO, STDOUT_FILENO);
    })));
  const pid_t child = session->workload_ ? session->workload_->pid() : -1;
  SONDE_TRY(session->open_events(SONDE_TRY(options.target.resolve(child, !options.events.cgroups.empty()))));
  SONDE_TRY(session->describe(invocation));
  session->explain_fallbacks();
  return session;
}

Status RecordSession::choose_rate() {
  capture::SamplingOptions& sampling = options_.sampling;
  if (sampling.frequency && sampling.period) return usage_error("-F and -c exclude each other");
  sampling.delayed = options_.delay_nanos > 0;
  if (options_.off_cpu && options_.stacks == Stacks::kNone) options_.stacks = Stacks::kAuto;
  if (options_.stacks == Stacks::kAuto && !unwinding_registers()) {
    console_.note("sonde cannot unwind on this architecture, so stacks follow frame pointers");
    options_.stacks = Stacks::kFramePointers;
  }
  if (options_.stacks == Stacks::kDwarf && !unwinding_registers())
    return usage_error("sonde cannot unwind on this architecture").with_hint("use --call-graph fp");
  constexpr capture::CallGraph kCallGraphs[] = {capture::CallGraph::kNone, capture::CallGraph::kBoth,
                                                capture::CallGraph::kFramePointers, capture::CallGraph::kStackCopy};
  sampling.call_graph = kCallGraphs[static_cast<int>(options_.stacks)];
  sampling.user_registers = unwinding_registers();
  if (options_.stacks == Stacks::kAuto) sampling.default_frequency = 999;

  const uint64_t most = capture::kernel_setting("perf_event_max_sample_rate").value_or(INT64_MAX);
  const uint64_t wanted = sampling.frequency ? sampling.frequency : sampling.default_frequency;
  if (wanted <= most || sampling.period || options_.strict_frequency) return {};
  console_.warn(fmt::format("sampling at {} Hz, not {}: that is kernel.perf_event_max_sample_rate", most, wanted),
                fmt::format("root can raise it with 'sysctl kernel.perf_event_max_sample_rate={}'", wanted));
  (sampling.frequency ? sampling.frequency : sampling.default_frequency) = most;
  return {};
}

Result<std::vector<capture::Event>> RecordSession::choose_events() {
  // Off-CPU time is in nanoseconds, and only a clock can share its scale.
  const std::string_view fallback = setup_.feed ? "" : options_.off_cpu ? "cpu-clock" : "cycles";
  std::vector<capture::Event> events = SONDE_TRY(options_.events.resolve(sources_, fallback));
  if (options_.events.requests.empty() && fallback == "cycles" &&
      !std::all_of(events.begin(), events.end(), can_sample)) {
    events = {capture::software_event("cpu-clock", PERF_COUNT_SW_CPU_CLOCK)};
    lacks_cycles_ = true;
  }
  if (setup_.feed) {
    const std::vector<capture::Event> fed = setup_.feed->program.events;
    events.insert(events.begin(), fed.begin(), fed.end());
  }
  if (options_.off_cpu) {
    off_cpu_event_ = events.size();
    events.push_back(capture::off_cpu_event());
    options_.sampling.clock = options_.sampling.clock.value_or(CLOCK_MONOTONIC);
  }
  SONDE_TRY(options_.events.confine(events));
  return events;
}

void RecordSession::add_wakeups(const capture::Target& target, std::vector<capture::Event>& events) {
  const auto program = bpf::wakeup_program();
  auto tracer = program ? bpf::Tracer::load(*program, target) : program.error();
  if (!tracer)
    return console_.warn("the wait for a CPU after a wake-up will count as sleep: " + tracer.error().message,
                         tracer.error().hint);
  wakeup_event_ = events.size();
  tracers_.emplace_back(events.size(), tracer.take());
  events.push_back(program->events.front());
}

Status RecordSession::open_events(const capture::Target& target) {
  std::vector<capture::Event> events = SONDE_TRY(choose_events());
  capture::SamplingOptions sampling = options_.sampling;
  if (setup_.feed) tracers_.emplace_back(0, SONDE_TRY(bpf::Tracer::load(setup_.feed->program, target)));
  if (options_.off_cpu) {
    if (!capture::may_observe_everything() && capture::kernel_setting("perf_event_paranoid").value_or(2) > 1)
      return fail("--off-cpu needs to see context switches, and kernel.perf_event_paranoid is above 1")
          .with_hint("run as root or with CAP_PERFMON, or after 'sysctl kernel.perf_event_paranoid=1'");
    sampling.switch_events = true;
    add_wakeups(target, events);
  }
  sampling.bursts = std::any_of(events.begin(), events.end(), [](const capture::Event& event) {
    return event.is_tracepoint() || (event.attr.sample_period == 1 && !event.per_cpu_only);
  });
  sampler_.emplace(SONDE_TRY(capture::Sampler::open(std::move(events), target, sampling)));
  for (auto& [first_event, tracer] : tracers_) SONDE_TRY(tracer.attach(*sampler_, first_event));
  return {};
}

void RecordSession::explain_fallbacks() const {
  const capture::EventSet& set = sampler_->event_set();
  if (lacks_cycles_) console_.note("this machine cannot sample cycles, so sampling cpu-clock");
  if (set.fell_back_to_user_space())
    console_.note(fmt::format("sampling user space only, as kernel.perf_event_paranoid is {}",
                              capture::kernel_setting("perf_event_paranoid").value_or(2)));
  if (options_.sampling.ring_bytes > sampler_->ring_bytes())
    console_.warn(fmt::format("each ring is {}: no more memory can be locked", format_size(sampler_->ring_bytes())),
                  "raise 'ulimit -l' or kernel.perf_event_mlock_kb");
  if (set.threads_in_doubt())
    console_.warn(fmt::format("{} threads began while sonde attached, and may be missing", set.threads_in_doubt()),
                  "start the program under sonde, or use -a");
  console_.debug(fmt::format("{} descriptors, {} rings of {}", set.counters().size(), sampler_->ring_count(),
                             format_size(sampler_->ring_bytes())));
  for (const capture::Event& event : set.events())
    console_.debug(fmt::format("{}: type {}, config {:#x}, {} {}, sample_type {:#x}, stack window {}", event.name,
                               event.attr.type, event.attr.config, event.attr.freq ? "frequency" : "period",
                               event.attr.sample_period, event.attr.sample_type, event.attr.sample_stack_user));
}

std::vector<perfdata::Event> RecordSession::events_as_opened() const {
  std::vector<perfdata::Event> events;
  for (const capture::Event& event : sampler_->events())
    events.push_back({event.attr, event.name, sampler_->ids(events.size())});
  return events;
}

Status RecordSession::describe(const Invocation& invocation) {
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

  capture::TracingData tracing = SONDE_TRY(capture::read_tracing_data(opened, sources_));
  if (setup_.feed) setup_.feed->describe(metadata_, tracing);
  if (!tracing.formats.empty()) metadata_.tracing_data = tracing.encode();
  capture::describe_host(sources_, metadata_);
  if (options_.sampling.clock) capture::describe_clock(*options_.sampling.clock, metadata_);
  metadata_.version = fmt::format("sonde {}", version());
  metadata_.command_line = invocation.command_line;
  return {};
}

}  // namespace sonde::cmd
