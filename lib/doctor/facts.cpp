#include <linux/seccomp.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

#include "sonde/base/kallsyms.h"
#include "sonde/bpf/file_io.h"
#include "sonde/bpf/unwinder.h"
#include "sonde/capture/choice.h"
#include "sonde/capture/limits.h"
#include "sonde/doctor/doctor.h"
#include "sonde/tracefs/mount.h"

namespace sonde::doctor {
namespace {

// The errno of opening a disabled clock, which observes nothing; 0 where it opens.
int probe_clock(bool with_kernel, const capture::Place& place) {
  perf_event_attr attr = capture::software_event("", PERF_COUNT_SW_CPU_CLOCK).attr;
  attr.disabled = true;
  attr.exclude_kernel = !with_kernel;
  attr.exclude_hv = !with_kernel;
  return capture::open_perf_event(attr, place) ? 0 : errno;
}

Result<size_t> count_hardware_events() {
  return SONDE_TRY(capture::list_events(capture::EventKind::kHardware, capture::host_event_sources())).size();
}

Result<TracingFacts> probe_tracing() {
  const tracefs::Tracefs tracefs = SONDE_TRY(tracefs::Tracefs::open());
  TracingFacts facts;
  facts.tracepoints = SONDE_TRY(tracefs.events()).size();
  if (tracefs.private_mount() < 0) facts.mount_point = tracefs.root();
  const auto tracers = tracefs.read("available_tracers");
  facts.tracers = tracers ? trim(*tracers) : "none";  // a kernel with tracepoints alone
  // Opened for reading, this changes nothing, yet it meets the same refusals as a write.
  if (auto filter = tracefs.read("set_ftrace_filter"); !filter) facts.filter_refusal = filter.take_error();
  return facts;
}

// The text of the first limit in `file`, or "". A group lacks the file where its controller is not enabled.
std::string nearest_limit(const std::string& root, std::string_view group, std::string_view file) {
  for (;;) {
    const auto limit = read_trimmed(fmt::format("{}{}/{}", root, group, file));
    if (limit && !limit->starts_with("max")) return *limit;
    if (group == "/") return "";
    group = directory_name(group);
  }
}

}  // namespace

void read_cgroup_limits(std::string_view groups, const std::string& cgroup_root, Facts& facts) {
  constexpr std::string_view kUnifiedHierarchy = "0::";
  for (std::string_view group : split(groups, '\n')) {
    if (!group.starts_with(kUnifiedHierarchy)) continue;
    group.remove_prefix(kUnifiedHierarchy.size());
    if (!group.starts_with('/')) continue;
    const std::string cpu_limit = nearest_limit(cgroup_root, group, "cpu.max");
    std::string_view rest = cpu_limit;
    const std::optional<double> quota = parse_double(take_until(rest, ' '));
    const std::optional<double> period = parse_double(rest);
    if (quota && period && *period > 0) facts.cpu_quota = *quota / *period;
    facts.memory_limit = parse_integer<uint64_t>(nearest_limit(cgroup_root, group, "memory.max"));
  }
}

Facts gather_facts() {
  Facts facts;
  facts.paranoid = capture::kernel_setting("perf_event_paranoid");
  facts.kptr_restrict = capture::kernel_setting("kptr_restrict");
  facts.most_sample_rate = capture::kernel_setting("perf_event_max_sample_rate");
  facts.is_root = ::geteuid() == 0;
  facts.is_privileged = capture::may_observe_everything();

  facts.user_space_refusal = probe_clock(false, {});
  facts.kernel_refusal = probe_clock(true, {});
  facts.system_wide_refusal = probe_clock(false, {.task = capture::kAnyTask, .cpu = ::sched_getcpu()});
  facts.hardware_events = count_hardware_events();

  facts.has_kallsyms = path_exists(kKallsymsPath);
  facts.sees_kernel_addresses = read_kernel_text_start().has_value();
  if (const auto cpus = capture::Kernel().present_cpus(); cpus && !cpus->empty()) facts.cpus = cpus->size();
  facts.lockable_bytes = capture::lockable_bytes();
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) facts.most_descriptors = limit.rlim_max;
  facts.tracing = probe_tracing();
  facts.has_btf = path_exists(bpf::kBtfPath);
  // It is loaded, but never attached.
  if (auto tracer = bpf::Tracer::load(bpf::file_io_program(true), {}); !tracer) facts.bpf_refusal = tracer.take_error();
  if (auto unwinder = bpf::KernelUnwinder::load(); !unwinder) facts.unwinder_refusal = unwinder.take_error();
  facts.unwinds_in_kernel_unasked = bpf::KernelUnwinder::kIsDefault;

  facts.in_pid_namespace = capture::inner_pid_namespace() != 0;
  facts.has_seccomp_filter = parse_integer<int>(capture::status_field(::getpid(), "Seccomp")) == SECCOMP_MODE_FILTER;
  if (const auto groups = read_file("/proc/self/cgroup")) read_cgroup_limits(*groups, "/sys/fs/cgroup", facts);
  return facts;
}

}  // namespace sonde::doctor
