#include "sonde/bpf/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "shared.h"
#include "sonde/bpf/unwinder.h"
#include "sonde/capture/limits.h"

namespace sonde::embedded {
std::string_view wakeup_program();
}

namespace sonde::bpf {
namespace {

constexpr std::string_view kTracerNeeds = "Linux 5.17 or later with system call tracepoints";

// The returns that a kretprobe had no room to wait for, and hits within another kprobe. The kernel says from Linux 6.7
// on, in a part of bpf_link_info that Debian 12's headers lack.
Result<uint64_t> missed_by_kprobe(int link) {
  constexpr uint32_t kKprobe = 3, kKretprobe = 4;
  struct {
    uint32_t link_type, id, program_id;
    alignas(uint64_t) uint32_t event_type;
    uint64_t name;
    uint32_t name_size, offset;
    uint64_t address, missed;
  } info;
  std::memset(&info, 0, sizeof info);  // the padding too
  uint32_t size = sizeof info;
  if (bpf_obj_get_info_by_fd(link, &info, &size) != 0) return system_error(errno, "cannot read what a probe missed");
  const bool is_kprobe = info.event_type == kKprobe || info.event_type == kKretprobe;
  return info.link_type == BPF_LINK_TYPE_PERF_EVENT && is_kprobe ? info.missed : 0;
}

}  // namespace

capture::Event output_event(std::string name) {
  capture::Event event = capture::software_event(std::move(name), PERF_COUNT_SW_BPF_OUTPUT);
  event.attr.sample_type = PERF_SAMPLE_RAW;
  event.attr.sample_period = 1;
  event.per_cpu_only = true;
  event.levels_chosen = true;
  return event;
}

Program wakeup_program() {
  Program program{.object = embedded::wakeup_program(), .events = {output_event("wake-ups")}};
  program.events[0].hidden = true;
  return program;
}

int Tracer::map(const char* name) const { return bpf_object__find_map_fd_by_name(object_.get(), name); }

Result<Tracer> Tracer::load(const Program& program, const capture::Target& target, const KernelUnwinder* unwinder) {
  Tracer tracer;
  tracer.object_ = SONDE_TRY(open_object(unwinder ? program.object_with_stacks : program.object));
  bpf_object* const object = tracer.object_.get();
  if (unwinder) SONDE_TRY(unwinder->share_maps(*object));
  tracer.tracepoints_ = program.tracepoints;
  tracer.set_probes_ = program.set_probes;
  const int cpus = libbpf_num_possible_cpus();
  if (cpus <= 0) return system_error(-cpus, "cannot count the CPUs");
  tracer.outputs_.cpu_count = cpus;
  tracer.outputs_.event_count = program.events.size();

  const TracerSettings settings{
      .cpu_count = tracer.outputs_.cpu_count,
      .trace_everyone = target.system_wide(),
      .follow_children = target.inherit && !target.system_wide(),
      .direct = program.direct_ring_bytes > 0,
      .option = program.option,
      .pid_namespace = program.needs_every_id && target.system_wide() ? 0 : capture::inner_pid_namespace()};
  SONDE_TRY(set_constants(*object, ".rodata.settings", bytes_of(settings)));
  const uint64_t direct_bytes = std::bit_ceil(std::max(program.direct_ring_bytes, capture::page_size()));
  if (program.direct_ring_bytes) tracer.direct_ = std::make_unique<Direct>();
  SONDE_TRY(size_map(*object, "direct", direct_bytes));
  SONDE_TRY(size_map(*object, "outputs", program.events.size() * cpus));
  if (program.before_loading) SONDE_TRY(program.before_loading(*object));
  if (const int code = bpf_object__load(object)) return load_failure(-code, "load", kTracerNeeds);
  if (program.after_loading) SONDE_TRY(program.after_loading(*object));
  return tracer;
}

// A pidfd names the process in any PID namespace, and is never mistaken for a later one with its id.
Status Tracer::mark(int pid, uint64_t state) {
  const UniqueFd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  const int key = process.get();
  const TaskMark task{state};
  if (process && bpf_map_update_elem(map("tasks"), &key, &task, BPF_ANY) == 0) return {};
  return errno == ESRCH || errno == ENOENT ? Status() : system_error(errno, "cannot trace process {}", pid);
}

Status Tracer::mark_target(const capture::Target& target, const std::vector<capture::Thread>& threads) {
  // A program that only adds stacks to a tracepoint's samples must run for all of them, ours and those during exec too.
  const bool adds_stacks = !tracepoints_.empty();
  if (target.child > 0) return mark(target.child, adds_stacks ? kTaskTraced : kTaskTracedAfterExec);
  int previous = -1;
  for (const capture::Thread& thread : threads) {
    if (thread.pid != previous) SONDE_TRY(mark(thread.pid, kTaskTraced));
    previous = thread.pid;
  }
  return adds_stacks ? Status() : mark(::getpid(), kTaskIgnored);
}

// The program stays on a tracepoint for as long as the event that put it there, which need never be enabled.
Status Tracer::attach_to_tracepoints(bpf_program& program) {
  for (const capture::Event& tracepoint : tracepoints_) {
    const perf_event_attr attr{
        .type = PERF_TYPE_TRACEPOINT, .size = sizeof attr, .config = tracepoint.attr.config, .disabled = true};
    const UniqueFd& holder = tracepoint_holders_.emplace_back(capture::open_perf_event(attr, {}));
    const bool is_attached =
        holder && capture::control_perf_event(holder.get(), PERF_EVENT_IOC_SET_BPF, bpf_program__fd(&program));
    if (!is_attached && errno != EEXIST)
      return system_error(errno, "cannot attach a BPF program to '{}'", tracepoint.name);
  }
  return {};
}

Status Tracer::attach(const capture::Sampler& sampler, size_t first_event) {
  outputs_.map = map("outputs");
  outputs_.first_event = first_event;
  SONDE_TRY(reconnect(sampler));
  if (direct_) {
    for (size_t event = first_event; event < first_event + outputs_.event_count; ++event)
      direct_->events.push_back({perfdata::SampleLayout(sampler.events()[event].attr), sampler.ids(event).front()});
    direct_->ring.reset(ring_buffer__new(map("direct"), Direct::add_sample, direct_.get(), nullptr));
    if (!direct_->ring) return system_error(errno, "cannot map the BPF program's ring");
  }
  return follow(sampler.event_set().target(), sampler.event_set().threads());
}

Status Tracer::follow(const capture::Target& target, const std::vector<capture::Thread>& threads) {
  SONDE_TRY(mark_target(target, threads));
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object_.get()) {
    if (!bpf_program__autoload(program) || bpf_program__type(program) == BPF_PROG_TYPE_KPROBE) continue;
    if (bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT) {
      SONDE_TRY(attach_to_tracepoints(*program));
      continue;
    }
    links_.emplace_back(bpf_program__attach(program));
    if (!links_.back()) return load_failure(errno, "attach", kTracerNeeds);
  }
  if (set_probes_) probe_links_ = SONDE_TRY(set_probes_(*object_, threads));
  return {};
}

int Tracer::Direct::add_sample(void* direct, void* data, size_t size) {
  Direct& self = *static_cast<Direct*>(direct);
  const auto header = sonde::load<DirectHeader>(data);
  const Event& event = self.events[header.event];
  perfdata::Sample sample;
  sample.misc = PERF_RECORD_MISC_USER;
  sample.pid = static_cast<int32_t>(header.pid);
  sample.tid = static_cast<int32_t>(header.tid);
  sample.cpu = static_cast<int32_t>(header.cpu);
  sample.ip = header.ip;
  sample.time = header.time;
  sample.id = event.id;
  sample.raw = {static_cast<const char*>(data) + sizeof header, size - sizeof header};
  event.layout.append_sample(self.samples, sample);
  return 0;
}

Result<std::string_view> Tracer::drain() {
  if (!direct_) return std::string_view();
  direct_->samples.clear();
  if (const int code = ring_buffer__consume(direct_->ring.get()); code < 0)
    return system_error(-code, "cannot read the BPF program's ring");
  return std::string_view(direct_->samples);
}

Result<uint64_t> Tracer::take_dropped() {
  const uint32_t zero = 0;
  uint64_t count = 0;
  if (bpf_map_lookup_elem(map("dropped"), &zero, &count) != 0)
    return system_error(errno, "cannot read the BPF program's count of dropped events");
  // The kernel skips a program that is already running on that CPU. Those that report are named for it.
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object_.get()) {
    if (!bpf_program__autoload(program) || !std::string_view(bpf_program__name(program)).starts_with("on_event"))
      continue;
    bpf_prog_info info{};
    uint32_t size = sizeof info;
    if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) != 0)
      return system_error(errno, "cannot read how often the BPF program was skipped");
    count += info.recursion_misses;
  }
  for (const UniqueFd& link : probe_links_) count += SONDE_TRY(missed_by_kprobe(link.get()));
  const uint64_t fresh = count - dropped_;
  dropped_ = count;
  return fresh;
}

}  // namespace sonde::bpf
