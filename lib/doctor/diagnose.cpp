#include <algorithm>
#include <bit>
#include <cerrno>

#include "sonde/base/text.h"
#include "sonde/bpf/tracer.h"
#include "sonde/capture/limits.h"
#include "sonde/capture/sampler.h"
#include "sonde/doctor/doctor.h"

namespace sonde::doctor {
namespace {

// The highest kernel.perf_event_paranoid that lets an ordinary user observe each.
constexpr int kParanoidForUserSpace = 2;
constexpr int kParanoidForKernel = 1;
constexpr int kParanoidForWholeCpus = 0;

constexpr const char* kNeedsPerfEvents = "boot a kernel with CONFIG_PERF_EVENTS=y";

std::string sysctl_fix(std::string_view settings) { return fmt::format("sudo sysctl {}", settings); }

std::string setting_text(std::optional<int64_t> value) { return value ? std::to_string(*value) : "absent"; }

Finding check_paranoid(const Facts& facts) {
  const std::string detail = "kernel.perf_event_paranoid is " + setting_text(facts.paranoid);
  if (!facts.paranoid) return {"paranoid", Verdict::kNo, detail, kNeedsPerfEvents};
  if (facts.is_privileged) return {"paranoid", Verdict::kOk, detail + ", which does not bind this user"};
  if (*facts.paranoid <= kParanoidForWholeCpus) return {"paranoid", Verdict::kOk, detail};
  return {"paranoid", *facts.paranoid > kParanoidForUserSpace ? Verdict::kNo : Verdict::kLimited, detail,
          sysctl_fix("kernel.perf_event_paranoid=0")};
}

Finding check_access(const Facts& facts, std::string name, int refusal, int paranoid_needed, std::string_view what) {
  if (refusal == 0) return {std::move(name), Verdict::kOk, fmt::format("can {}", what)};
  if (refusal == ENOSYS) return {std::move(name), Verdict::kNo, "this kernel has no perf events", kNeedsPerfEvents};
  if (facts.paranoid > paranoid_needed && !facts.is_privileged)
    return {std::move(name), Verdict::kNo,
            fmt::format("cannot {}: kernel.perf_event_paranoid is {}", what, *facts.paranoid),
            sysctl_fix(fmt::format("kernel.perf_event_paranoid={}", paranoid_needed))};
  return {std::move(name), Verdict::kNo, fmt::format("cannot {}: {}", what, errno_text(refusal)),
          "docker run --cap-add PERFMON, or allow perf_event_open in the seccomp or SELinux policy"};
}

Finding check_counters(const Facts& facts, const Finding& user_space) {
  const Result<size_t>& events = facts.hardware_events;
  if (user_space.verdict != Verdict::kOk) return {"counters", Verdict::kNo, "no event can be opened", user_space.fix};
  if (!events) return {"counters", Verdict::kNo, events.error().message, events.error().hint};
  if (*events > 0) return {"counters", Verdict::kOk, fmt::format("{} generic hardware events", *events)};
  return {"counters", Verdict::kNo, "no hardware counters; record samples cpu-clock instead",
          "give the virtual machine a PMU (qemu-system-x86_64 -enable-kvm -cpu host), or use bare metal"};
}

Finding check_kernel_symbols(const Facts& facts) {
  if (facts.sees_kernel_addresses) return {"kernel-symbols", Verdict::kOk, "/proc/kallsyms gives addresses"};
  if (!facts.has_kallsyms)
    return {"kernel-symbols", Verdict::kNo, "/proc/kallsyms is absent", "boot a kernel with CONFIG_KALLSYMS=y"};
  return {"kernel-symbols", Verdict::kNo,
          fmt::format("/proc/kallsyms hides addresses (kernel.kptr_restrict is {}, kernel.perf_event_paranoid is {})",
                      setting_text(facts.kptr_restrict), setting_text(facts.paranoid)),
          sysctl_fix("kernel.kptr_restrict=0 kernel.perf_event_paranoid=1")};
}

Finding check_locked_memory(const Facts& facts) {
  constexpr uint64_t kBytesPerKiB = 1024;
  if (!facts.lockable_bytes) return {"locked-memory", Verdict::kOk, "no limit on ring buffers"};
  // A ring is a power of two, after a page of its own.
  const uint64_t page = capture::page_size();
  const uint64_t ring = std::bit_floor(std::max(*facts.lockable_bytes / facts.cpus, page) - page);
  const uint32_t window = capture::stack_window(ring);
  const std::string detail = fmt::format("rings of up to {} KiB a CPU, so -g copies {} KiB of stack",
                                         ring / kBytesPerKiB, window / kBytesPerKiB);
  if (window == capture::stack_window(UINT64_MAX)) return {"locked-memory", Verdict::kOk, detail};
  return {"locked-memory", Verdict::kLimited, detail, sysctl_fix("kernel.perf_event_mlock_kb=4100")};
}

Finding check_sample_rate(const Facts& facts) {
  const int64_t most = facts.most_sample_rate.value_or(0);  // no setting, no perf events
  const std::string detail = fmt::format("up to {} Hz", most);
  const auto default_rate = static_cast<int64_t>(capture::SamplingOptions().default_frequency);
  if (most >= default_rate) return {"sample-rate", Verdict::kOk, detail};
  return {"sample-rate", Verdict::kLimited, detail, sysctl_fix("kernel.perf_event_max_sample_rate=100000")};
}

Finding check_descriptors(const Facts& facts) {
  constexpr uint64_t kThreadsOfALargeServer = 1000;
  const uint64_t threads = facts.most_descriptors / facts.cpus;
  const std::string detail =
      fmt::format("up to {}: enough to attach to about {} threads", facts.most_descriptors, threads);
  if (threads >= kThreadsOfALargeServer) return {"descriptors", Verdict::kOk, detail};
  return {"descriptors", Verdict::kLimited, detail, "sudo prlimit --pid $$ --nofile=1048576"};
}

Finding check_tracefs(const Result<TracingFacts>& tracing) {
  if (!tracing) return {"tracefs", Verdict::kNo, tracing.error().message, tracing.error().hint};
  const std::string place = tracing->mount_point.empty() ? "through a private mount" : "at " + tracing->mount_point;
  return {"tracefs", Verdict::kOk, fmt::format("{} tracepoints, {}", tracing->tracepoints, place)};
}

Finding check_tracers(const Result<TracingFacts>& tracing) {
  if (!tracing) return {"tracers", Verdict::kNo, "they need tracefs", tracing.error().hint};
  const std::vector<std::string_view> names = split(tracing->tracers, ' ');
  if (std::find(names.begin(), names.end(), "function_graph") == names.end())
    return {"tracers", Verdict::kLimited, tracing->tracers + "; no function_graph",
            "boot a kernel with CONFIG_FUNCTION_GRAPH_TRACER=y"};
  if (const auto& refusal = tracing->filter_refusal)
    return {"tracers", Verdict::kLimited, tracing->tracers + "; but " + refusal->message, refusal->hint};
  return {"tracers", Verdict::kOk, tracing->tracers};
}

Finding check_btf(const Facts& facts) {
  if (facts.has_btf) return {"btf", Verdict::kOk, bpf::kBtfPath};
  return {"btf", Verdict::kNo, fmt::format("{} is absent", bpf::kBtfPath),
          "boot a kernel with CONFIG_DEBUG_INFO_BTF=y"};
}

Finding check_bpf(const Facts& facts) {
  if (!facts.bpf_refusal) return {"bpf", Verdict::kOk, "filerw's program loads"};
  return {"bpf", Verdict::kNo, facts.bpf_refusal->message, facts.bpf_refusal->hint};
}

Finding check_unwinder(const Facts& facts) {
  if (const auto& refusal = facts.unwinder_refusal)
    return {"unwinder", Verdict::kLimited, "-g copies stacks, as " + refusal->message, refusal->hint};
  if (facts.unwinds_in_kernel_unasked) return {"unwinder", Verdict::kOk, "-g unwinds in the kernel"};
  return {"unwinder", Verdict::kOk, "-g copies stacks; '--unwinder kernel' loads, but is untried on this architecture"};
}

Finding check_container(const Facts& facts) {
  std::vector<std::string> limits;
  std::vector<std::string> fixes;
  const auto add = [&](std::string limit, std::string fix) {
    limits.push_back(std::move(limit));
    fixes.push_back(std::move(fix));
  };
  if (facts.in_pid_namespace) add("a PID namespace hides the host's processes", "--pid host");
  if (facts.has_seccomp_filter) add("a seccomp filter is in force", "--security-opt seccomp=unconfined");
  if (facts.is_root && !facts.is_privileged) add("root lacks CAP_PERFMON", "--userns host --cap-add PERFMON");
  if (facts.cpu_quota) add(fmt::format("the cgroup is held to {:.2f} CPUs", *facts.cpu_quota), "--cpus 0");
  if (facts.memory_limit) add("the cgroup is held to " + format_size(*facts.memory_limit), "--memory 0");
  if (limits.empty()) return {"container", Verdict::kOk, "no PID namespace, seccomp filter or cgroup limit"};
  return {"container", Verdict::kLimited, join(limits, "; "), "docker run " + join(fixes, " ")};
}

}  // namespace

std::vector<Finding> diagnose(const Facts& facts) {
  const Finding user_space = check_access(facts, "user-space", facts.user_space_refusal, kParanoidForUserSpace,
                                          "profile this user's programs");
  return {check_paranoid(facts),
          user_space,
          check_access(facts, "kernel", facts.kernel_refusal, kParanoidForKernel,
                       "profile their time in the kernel, and off the CPU"),
          check_access(facts, "system-wide", facts.system_wide_refusal, kParanoidForWholeCpus, "profile whole CPUs"),
          check_counters(facts, user_space),
          check_kernel_symbols(facts),
          check_locked_memory(facts),
          check_sample_rate(facts),
          check_descriptors(facts),
          check_tracefs(facts.tracing),
          check_tracers(facts.tracing),
          check_btf(facts),
          check_bpf(facts),
          check_container(facts),
          check_unwinder(facts)};
}

}  // namespace sonde::doctor
