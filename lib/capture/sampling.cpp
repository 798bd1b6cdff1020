#include <algorithm>
#include <bit>

#include <ctime>
#include "groups.h"
#include "sonde/capture/sampler.h"

namespace sonde::capture {
namespace {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kUsualRing = 512 * kKiB;  // what kernel.perf_event_mlock_kb allows any user by default
constexpr uint64_t kFullWindow = 60 * kKiB;  // a record is under 64 KiB
constexpr uint64_t kRingForFullWindow = 2 * kMiB;
constexpr uint64_t kRingForFlood = 64 * kMiB;

// Samples a second on a busy CPU.
uint64_t expected_rate(const SamplingOptions& options) {
  constexpr uint64_t kHighRate = 100'000;
  if (options.bursts || options.period) return kHighRate;
  return options.frequency ? options.frequency : options.default_frequency;
}

Event tracking_event() {
  Event dummy = software_event("dummy", PERF_COUNT_SW_DUMMY);
  dummy.tracking = true;
  dummy.hidden = true;
  dummy.attr.exclude_kernel = true;
  dummy.attr.exclude_hv = true;
  dummy.attr.sample_period = 1;
  return dummy;
}

void set_rate(Event& event, const SamplingOptions& options) {
  perf_event_attr& attr = event.attr;
  if (attr.sample_period) return;
  if (options.period || (event.is_tracepoint() && !options.frequency)) {
    attr.sample_period = std::max<uint64_t>(options.period, 1);
  } else {
    attr.freq = true;
    attr.sample_freq = options.frequency ? options.frequency : options.default_frequency;
  }
}

CallGraph call_graph_of(const Event& event, const SamplingOptions& options) {
  const bool implies_one = event.max_frames != 0 && options.call_graph == CallGraph::kNone;
  return event.call_graph.value_or(implies_one ? CallGraph::kFramePointers : options.call_graph);
}

void set_call_graph(Event& event, const SamplingOptions& options) {
  constexpr uint32_t kUsualCopy = 8192;  // as in perf
  perf_event_attr& attr = event.attr;
  const CallGraph call_graph = call_graph_of(event, options);
  if (call_graph == CallGraph::kNone) return;
  attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attr.exclude_callchain_kernel = attr.exclude_kernel || options.only_user_frames;
  attr.exclude_callchain_user = options.only_kernel_frames || call_graph == CallGraph::kStackCopy;
  attr.sample_max_stack = event.max_frames ? event.max_frames : options.max_frames;
  if (options.only_kernel_frames) return;
  if (call_graph == CallGraph::kBranchStack && !event.is_auxiliary)
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_CYCLES |
                              PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_HW_INDEX;
  if (call_graph != CallGraph::kStackCopy && call_graph != CallGraph::kBoth) return;
  attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = options.user_registers;
  attr.sample_stack_user = options.stack_bytes ? options.stack_bytes : kUsualCopy;
  if (event.stack_bytes) attr.sample_stack_user = event.stack_bytes;
}

void set_further_fields(Event& event, const SamplingOptions& options) {
  perf_event_attr& attr = event.attr;
  attr.sample_type |= options.more_fields;
  if (options.addresses) attr.sample_type |= PERF_SAMPLE_DATA_SRC;
  if (options.cgroups) attr.sample_type |= PERF_SAMPLE_CGROUP;
  attr.sample_regs_user |= options.asked_user_registers;
  if (attr.sample_regs_user) attr.sample_type |= PERF_SAMPLE_REGS_USER;
  attr.sample_regs_intr = options.interrupt_registers;
  if (attr.sample_regs_intr) attr.sample_type |= PERF_SAMPLE_REGS_INTR;
  if (!attr.branch_sample_type) attr.branch_sample_type = options.branch_filter;
  if (attr.branch_sample_type) attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
}

void set_counts(Event& event, bool is_in_group, const SamplingOptions& options) {
  perf_event_attr& attr = event.attr;
  if (event.reads_counts) attr.sample_type |= PERF_SAMPLE_READ;
  if (event.reads_counts && is_in_group) attr.read_format |= PERF_FORMAT_GROUP;
  if (options.thread_counts || options.running_times)
    attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attr.inherit_stat = options.thread_counts;
  if (!event.only_read && !options.no_samples) return;
  attr.freq = false;
  attr.sample_period = 0;
  // The kernel takes these only of an event that samples.
  attr.precise_ip = 0;
  attr.branch_sample_type = 0;
  attr.sample_type &= ~uint64_t{PERF_SAMPLE_BRANCH_STACK};
}

// Tasks and maps must be followed wherever the target runs, and from before sampling starts.
bool can_track(const Event& event, const Target& target, const SamplingOptions& options) {
  return !options.tracks_apart && !options.delayed && !target.system_wide() && target.cpus.empty() &&
         event.cpus.empty() && event.cgroup.empty() && !event.per_cpu_only && !event.reads_counts;
}

// Most reports are small, and so is a copy that takes only the room that it fills. The ring still has to last while
// the rules of a new program are learnt.
uint64_t ring_for_reports(SamplingOptions options, size_t cpu_count) {
  constexpr uint64_t kShareOfCopyRing = 8, kShareInBursts = 2;
  constexpr uint64_t kLeastRing = 1 * kMiB;  // the longest stack that is copied, 512 KiB, may fill half
  options.call_graph = CallGraph::kBoth;
  options.stack_bytes = 0;
  const uint64_t share = options.bursts ? kShareInBursts : kShareOfCopyRing;
  const uint64_t for_copies = preferred_ring_bytes(options, cpu_count);
  return std::max(for_copies / share, std::min(for_copies, kLeastRing));
}

uint64_t period_of(const Event& event, const SamplingOptions& options) {
  return event.attr.sample_period ? event.attr.sample_period : options.period;
}

}  // namespace

uint64_t preferred_ring_bytes(const SamplingOptions& options, size_t cpu_count) {
  if (options.ring_bytes) return std::bit_ceil(options.ring_bytes);
  if (options.call_graph == CallGraph::kReported) return ring_for_reports(options, cpu_count);
  constexpr uint64_t kUsualSampleBytes = 256;
  constexpr uint64_t kMostForAllCpus = 256 * kMiB;
  const uint64_t rate = expected_rate(options);
  const uint64_t window = options.stack_bytes ? options.stack_bytes : kFullWindow;
  // Room for a tenth of a second of stack copies, or for a quarter of a second of ordinary samples.
  const uint64_t wanted = options.copies_stacks() ? std::clamp(rate * window / 10, kRingForFullWindow, 16 * kMiB)
                                                  : std::clamp(rate * kUsualSampleBytes / 4, kUsualRing, 4 * kMiB);
  const uint64_t desired = std::max(options.desired_ring_bytes, options.floods ? kRingForFlood : 0);
  const uint64_t affordable = std::max(std::bit_floor(kMostForAllCpus / cpu_count), kUsualRing);
  return std::min(std::bit_ceil(std::max(wanted, desired)), affordable);
}

// A sample takes its whole window in the ring, however little of it the stack fills.
uint32_t stack_window(uint64_t ring_bytes) {
  constexpr uint64_t kSamplesInSmallRing = 16;
  if (ring_bytes >= kRingForFullWindow) return kFullWindow;
  return std::clamp(ring_bytes / kSamplesInSmallRing, 1 * kKiB, 32 * kKiB);
}

uint32_t reported_window(uint64_t ring_bytes, uint32_t asked) {
  constexpr uint64_t kCopiesInRing = 4;
  return std::min({ring_bytes / kCopiesInRing, kFullWindow, asked ? asked : kFullWindow});
}

bool is_burst(const std::vector<Event>& events, const SamplingOptions& options) {
  return std::ranges::any_of(events, [&](const Event& event) {
    return event.is_tracepoint() || (period_of(event, options) == 1 && !event.per_cpu_only);
  });
}

bool is_flood(const std::vector<Event>& events, const SamplingOptions& options) {
  constexpr uint64_t kLongestPeriod = 4;
  const bool may_copy = options.copies_stacks() || options.call_graph == CallGraph::kReported;
  return may_copy && std::any_of(events.begin(), events.end(), [&](const Event& event) {
           const uint64_t period = period_of(event, options);
           const bool is_fault =
               event.is_software(PERF_COUNT_SW_PAGE_FAULTS) || event.is_software(PERF_COUNT_SW_PAGE_FAULTS_MIN);
           return is_fault && !event.attr.freq && period != 0 && period <= kLongestPeriod;
         });
}

uint32_t stack_window_in_flood(uint64_t ring_bytes) {
  constexpr uint64_t kSamplesInRing = 2048;    // some milliseconds' worth, which is how late a wake-up can be
  constexpr uint64_t kLeastWindow = 8 * kKiB;  // the dynamic loader needs that much
  return std::min<uint64_t>(stack_window(ring_bytes), std::max(ring_bytes / kSamplesInRing, kLeastWindow));
}

bool can_use_clock(const Event& event, int clock) {
  const bool needs_lock = clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME || clock == CLOCK_TAI;
  return !needs_lock || event.attr.type == PERF_TYPE_SOFTWARE;
}

void copy_tracking(const perf_event_attr& from, perf_event_attr& to) {
  to.mmap = from.mmap;
  to.mmap2 = from.mmap2;
  to.mmap_data = from.mmap_data;
  to.build_id = from.build_id;
  to.comm = from.comm;
  to.comm_exec = from.comm_exec;
  to.task = from.task;
  to.ksymbol = from.ksymbol;
  to.cgroup = from.cgroup;
  to.namespaces = from.namespaces;
}

void configure_sampling(std::vector<Event>& events, const Target& target, const SamplingOptions& options) {
  uint64_t shared = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
  if (events.size() > 1 || options.identifier) shared |= PERF_SAMPLE_IDENTIFIER;
  if (options.addresses) shared |= PERF_SAMPLE_ADDR;
  if (options.cpu || options.raw || target.system_wide() || !target.cpus.empty() ||
      std::any_of(events.begin(), events.end(), [](const Event& event) { return event.is_tracepoint(); }))
    shared |= PERF_SAMPLE_CPU;

  size_t tracker = 0;
  if (!can_track(events[0], target, options)) {
    tracker = events.size();
    events.push_back(tracking_event());
  }
  for (size_t index = 0; index < events.size(); ++index) {
    Event& event = events[index];
    perf_event_attr& attr = event.attr;
    attr.sample_type |= shared | (event.is_tracepoint() || options.raw ? PERF_SAMPLE_RAW : 0);
    // The kernel gives a BPF program's samples a period of 0. Without the field, readers take the fixed period.
    if (event.is_software(PERF_COUNT_SW_BPF_OUTPUT)) attr.sample_type &= ~uint64_t{PERF_SAMPLE_PERIOD};
    attr.sample_id_all = true;
    attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
    attr.use_clockid = options.clock.has_value();
    attr.clockid = options.clock.value_or(0);
    set_rate(event, options);
    if (event.hidden) continue;
    set_call_graph(event, options);
    if (event.is_auxiliary || event.is_software(PERF_COUNT_SW_BPF_OUTPUT)) continue;
    set_further_fields(event, options);
    set_counts(event, event.follows_leader || end_of_group(events, index) > index + 1, options);
  }
  perf_event_attr& attr = events[tracker].attr;
  attr.mmap = true;
  attr.mmap2 = true;
  attr.build_id = true;
  attr.comm = true;
  attr.comm_exec = true;
  attr.task = true;
  attr.ksymbol = true;
  // perf's unwinder finds .eh_frame through the data maps.
  const auto stores_stacks = [&](const Event& event) { return call_graph_of(event, options) == CallGraph::kStackCopy; };
  attr.mmap_data = options.addresses || std::ranges::any_of(events, stores_stacks);
  attr.cgroup = options.cgroups;
  attr.namespaces = options.namespaces;
  attr.context_switch = options.switch_events;
}

}  // namespace sonde::capture
