#include "support/checkup.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "sonde/bpf/file_io.h"
#include "sonde/capture/limits.h"
#include "sonde/capture/synthesis.h"
#include "sonde/tracefs/mount.h"
#include "support/event_options.h"

namespace sonde::cmd {
namespace {

using capture::kernel_setting;

std::string sysctl_fix(std::string_view settings) { return fmt::format("sudo sysctl {}", settings); }

// The errno of opening a disabled clock, which observes nothing; 0 where it opens.
int probe_clock(bool with_kernel, int tid, int cpu) {
  perf_event_attr attr = capture::software_event("", PERF_COUNT_SW_CPU_CLOCK).attr;
  attr.disabled = true;
  attr.exclude_kernel = attr.exclude_hv = !with_kernel;
  return capture::open_perf_event(attr, tid, cpu) ? 0 : errno;
}

Finding check_access(std::string name, int code, int paranoid_needed, std::string_view what) {
  const int64_t paranoid = kernel_setting("perf_event_paranoid").value_or(2);
  if (code == 0) return {std::move(name), Verdict::kOk, fmt::format("can {}", what)};
  if (code == ENOSYS)
    return {std::move(name), Verdict::kNo, "this kernel has no perf events", "boot a kernel with CONFIG_PERF_EVENTS=y"};
  if (paranoid > paranoid_needed && !capture::may_observe_everything())
    return {std::move(name), Verdict::kNo, fmt::format("cannot {}: kernel.perf_event_paranoid is {}", what, paranoid),
            sysctl_fix(fmt::format("kernel.perf_event_paranoid={}", paranoid_needed))};
  return {std::move(name), Verdict::kNo, fmt::format("cannot {}: {}", what, errno_text(code)),
          "docker run --cap-add PERFMON, or allow perf_event_open in the seccomp or SELinux policy"};
}

Finding check_paranoid() {
  const auto level = kernel_setting("perf_event_paranoid");
  if (!level)
    return {"paranoid", Verdict::kNo, "kernel.perf_event_paranoid is absent",
            "boot a kernel with CONFIG_PERF_EVENTS=y"};
  const std::string detail = fmt::format("kernel.perf_event_paranoid is {}", *level);
  if (capture::may_observe_everything()) return {"paranoid", Verdict::kOk, detail + ", which does not bind this user"};
  if (*level <= 0) return {"paranoid", Verdict::kOk, detail};
  return {"paranoid", *level > 2 ? Verdict::kNo : Verdict::kLimited, detail,
          sysctl_fix("kernel.perf_event_paranoid=0")};
}

Finding check_counters(const Finding& user_space) {
  if (user_space.verdict != Verdict::kOk) return {"counters", Verdict::kNo, "no event can be opened", user_space.fix};
  const auto events = capture::list_events(capture::EventKind::kHardware, host_event_sources()).value_or({});
  if (!events.empty()) return {"counters", Verdict::kOk, fmt::format("{} generic hardware events", events.size())};
  return {"counters", Verdict::kNo, "no hardware counters; record samples cpu-clock instead",
          "give the virtual machine a PMU (qemu-system-x86_64 -enable-kvm -cpu host), or use bare metal"};
}

Finding check_kernel_symbols() {
  if (capture::kernel_text_address()) return {"kernel-symbols", Verdict::kOk, "/proc/kallsyms gives addresses"};
  if (!path_exists("/proc/kallsyms"))
    return {"kernel-symbols", Verdict::kNo, "/proc/kallsyms is absent", "boot a kernel with CONFIG_KALLSYMS=y"};
  return {"kernel-symbols", Verdict::kNo,
          fmt::format("/proc/kallsyms hides addresses (kernel.kptr_restrict is {}, kernel.perf_event_paranoid is {})",
                      kernel_setting("kptr_restrict").value_or(0), kernel_setting("perf_event_paranoid").value_or(2)),
          sysctl_fix("kernel.kptr_restrict=0 kernel.perf_event_paranoid=1")};
}

Finding check_locked_memory() {
  const auto lockable = capture::lockable_bytes();
  if (!lockable) return {"locked-memory", Verdict::kOk, "no limit on ring buffers"};
  const size_t cpus = std::max<size_t>(capture::present_cpus().value_or({}).size(), 1);
  const uint64_t ring = std::bit_floor(std::max(*lockable / cpus, capture::page_size()) - capture::page_size());
  const uint32_t window = capture::stack_window(ring);
  const std::string detail =
      fmt::format("rings of up to {} KiB a CPU, so -g copies {} KiB of stack", ring / 1024, window / 1024);
  if (window == capture::stack_window(UINT64_MAX)) return {"locked-memory", Verdict::kOk, detail};
  return {"locked-memory", Verdict::kLimited, detail, sysctl_fix("kernel.perf_event_mlock_kb=4100")};
}

Finding check_sample_rate() {
  const int64_t most = kernel_setting("perf_event_max_sample_rate").value_or(0);
  const std::string detail = fmt::format("up to {} Hz", most);
  if (most >= 4000) return {"sample-rate", Verdict::kOk, detail};
  return {"sample-rate", Verdict::kLimited, detail, sysctl_fix("kernel.perf_event_max_sample_rate=100000")};
}

Finding check_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const uint64_t threads = limit.rlim_max / std::max<size_t>(capture::present_cpus().value_or({}).size(), 1);
  const std::string detail = fmt::format("up to {}: enough to attach to about {} threads", limit.rlim_max, threads);
  if (threads >= 1000) return {"descriptors", Verdict::kOk, detail};
  return {"descriptors", Verdict::kLimited, detail, "sudo prlimit --pid $$ --nofile=1048576"};
}

void check_tracing(std::vector<Finding>& findings) {
  const auto tracefs = tracefs::Tracefs::open();
  auto events = tracefs ? tracefs->events() : tracefs.error();
  if (!events) {
    findings.push_back({"tracefs", Verdict::kNo, events.error().message, events.error().hint});
    findings.push_back({"tracers", Verdict::kNo, "they need tracefs", events.error().hint});
    return;
  }
  findings.push_back({"tracefs", Verdict::kOk,
                      fmt::format("{} tracepoints, {}", events->size(),
                                  tracefs->private_mount() < 0 ? "at " + tracefs->root() : "through a private mount")});
  const std::string tracers(trim(tracefs->read("available_tracers").value_or("none")));
  const std::vector<std::string_view> names = split(tracers, ' ');
  // Opened for reading, this changes nothing, yet it meets the same refusals as a write.
  const auto filter = tracefs->read("set_ftrace_filter");
  if (std::find(names.begin(), names.end(), "function_graph") == names.end())
    findings.push_back({"tracers", Verdict::kLimited, tracers + "; no function_graph",
                        "boot a kernel with CONFIG_FUNCTION_GRAPH_TRACER=y"});
  else if (!filter)
    findings.push_back(
        {"tracers", Verdict::kLimited, tracers + "; but " + filter.error().message, filter.error().hint});
  else
    findings.push_back({"tracers", Verdict::kOk, tracers});
}

Finding check_btf() {
  if (path_exists("/sys/kernel/btf/vmlinux")) return {"btf", Verdict::kOk, "/sys/kernel/btf/vmlinux"};
  return {"btf", Verdict::kNo, "/sys/kernel/btf/vmlinux is absent", "boot a kernel with CONFIG_DEBUG_INFO_BTF=y"};
}

Finding check_bpf() {
  const auto usable = bpf::Tracer::load(bpf::file_io_program(true), {});  // loaded, but never attached
  if (usable) return {"bpf", Verdict::kOk, "filerw's program loads"};
  return {"bpf", Verdict::kNo, usable.error().message, usable.error().hint};
}

// The first limit in `file` (cpu.max, memory.max) from our cgroup upwards, or "".
std::string cgroup_limit(std::string_view file) {
  const std::string groups = read_file("/proc/self/cgroup").value_or("");
  for (std::string_view group : split(groups, '\n')) {
    if (!group.starts_with("0::/")) continue;
    for (group.remove_prefix(3);; group = directory_name(group)) {
      std::string limit = read_trimmed(fmt::format("/sys/fs/cgroup{}/{}", group, file)).value_or("max");
      if (!limit.starts_with("max")) return limit;
      if (group == "/") break;
    }
  }
  return "";
}

Finding check_container() {
  std::vector<std::string> limits, fixes;
  const auto add = [&](std::string limit, std::string fix) {
    limits.push_back(std::move(limit));
    fixes.push_back(std::move(fix));
  };
  if (!capture::in_initial_pid_namespace()) add("a PID namespace hides the host's processes", "--pid host");
  if (capture::status_field(::getpid(), "Seccomp") == "2")
    add("a seccomp filter is in force", "--security-opt seccomp=unconfined");
  if (::geteuid() == 0 && !capture::may_observe_everything())
    add("root lacks CAP_PERFMON", "--userns host --cap-add PERFMON");
  const std::string cpu = cgroup_limit("cpu.max");
  if (const std::vector<std::string_view> quota = split(cpu, ' '); quota.size() == 2)
    add(fmt::format("the cgroup is held to {:.2f} CPUs",
                    parse_double(quota[0]).value_or(0) / parse_double(quota[1]).value_or(1)),
        "--cpus 0");
  if (const auto bytes = parse_integer<uint64_t>(cgroup_limit("memory.max")))
    add(fmt::format("the cgroup is held to {}", format_size(*bytes)), "--memory 0");
  if (limits.empty()) return {"container", Verdict::kOk, "no PID namespace, seccomp filter or cgroup limit"};
  return {"container", Verdict::kLimited, join(limits, "; "), "docker run " + join(fixes, " ")};
}

}  // namespace

std::vector<Finding> run_checkup() {
  const Finding user_space = check_access("user-space", probe_clock(false, 0, -1), 2, "profile this user's programs");
  std::vector<Finding> findings = {
      check_paranoid(),
      user_space,
      check_access("kernel", probe_clock(true, 0, -1), 1, "profile their time in the kernel, and off the CPU"),
      check_access("system-wide", probe_clock(false, -1, ::sched_getcpu()), 0, "profile whole CPUs"),
      check_counters(user_space),
      check_kernel_symbols(),
      check_locked_memory(),
      check_sample_rate(),
      check_descriptors()};
  check_tracing(findings);
  findings.insert(findings.end(), {check_btf(), check_bpf(), check_container()});
  return findings;
}

}  // namespace sonde::cmd
