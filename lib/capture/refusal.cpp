#include <sys/resource.h>

#include <cerrno>

#include "sonde/capture/event_set.h"
#include "sonde/capture/limits.h"

namespace sonde::capture {
namespace {

Error explain_denial(const Event& event, const Target& target) {
  const int64_t paranoid = paranoid_level();
  const auto too_paranoid = [&](std::string_view what, int needed, std::string_view otherwise) {
    return fail("cannot {}: kernel.perf_event_paranoid is {}", what, paranoid)
        .with_hint(fmt::format("run as root, or after 'sysctl kernel.perf_event_paranoid={}'{}", needed, otherwise));
  };
  if (!may_observe_everything()) {
    if ((target.system_wide() || event.per_cpu_only) && paranoid > 0)
      return too_paranoid("observe whole CPUs", 0, "; or drop -a, -C and -G to observe only a command or -p PID");
    if (paranoid > 2) return too_paranoid("open any event", 2, "");
    if (!event.attr.exclude_kernel && paranoid > 1)
      return too_paranoid(fmt::format("observe '{}' in the kernel", event.name), 1, "");
    if (event.is_tracepoint() && paranoid > -1)
      return too_paranoid(fmt::format("read the tracepoint '{}'", event.name), -1, "");
    if (target.attaches())
      return fail("cannot attach: the target belongs to another user, or may not be traced")
          .with_hint("run as root, or as the target's user");
  }
  return fail("the kernel does not permit '{}' here", event.name)
      .with_hint("in a container, allow perf_event_open with --cap-add PERFMON; 'sonde doctor' says more");
}

Error explain_code(int code, const Event& event, const Target& target, const Kernel& kernel) {
  const perf_event_attr& attr = event.attr;
  if (code == EACCES || code == EPERM) return explain_denial(event, target);
  if (code == EMFILE) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return fail("cannot open '{}': the limit of {} descriptors is reached", event.name, limit.rlim_cur)
        .with_hint("each event takes one for each thread and CPU: raise 'ulimit -Hn', or use fewer events, -t or -a");
  }
  if (code == ENOSYS) return fail("this kernel has no perf events").with_hint("use one built with CONFIG_PERF_EVENTS");
  if (code == EBUSY)
    return fail("the counter for '{}' is held by another program", event.name).with_hint("stop the other profiler");
  if (const auto most = kernel_setting("perf_event_max_sample_rate");
      code == EINVAL && attr.freq && most && attr.sample_freq > static_cast<uint64_t>(*most))
    return fail("cannot sample at {} Hz: kernel.perf_event_max_sample_rate is {}", attr.sample_freq, *most)
        .with_hint("use -F max, or raise that setting with sysctl");
  if (code == ENOENT && !event.cgroup.empty() && is_supported(event, kernel))
    return fail("the cgroup '{}' has no perf_event controller", event.cgroup)
        .with_hint("it appears once any controller is enabled: echo +cpu > /sys/fs/cgroup/cgroup.subtree_control");
  if (code == ENOENT || code == ENXIO || code == ENODEV)
    return fail("this machine has no counter for '{}'", event.name)
        .with_hint("virtual machines often have no hardware counters: try -e cpu-clock, or see 'sonde list'");
  if (attr.branch_sample_type && (code == EOPNOTSUPP || code == EINVAL))
    return fail("this machine cannot record those branches with '{}'", event.name)
        .with_hint(
            "that needs a hardware event on a CPU that keeps them (Intel's LBR, AMD's since Zen 3), which "
            "virtual machines often hide; -g gives stacks without");
  if (code == EOVERFLOW && attr.sample_max_stack)
    return fail("max-stack={} is above kernel.perf_event_max_stack", attr.sample_max_stack)
        .with_hint("lower it, or raise that setting with sysctl");
  Error error = system_error(code, "cannot open '{}'", event.name);
  if (attr.precise_ip)
    error.hint = "this precision may not be available: use fewer p's, or :P";
  else if (event.follows_leader)
    error.hint = "the group may need more counters than the CPU has: split it, or add :W";
  else if (attr.sample_period)
    error.hint = "some events can be counted but not sampled: try 'sonde stat'";
  else
    error.hint = "check its terms and modifiers";
  return error;
}

}  // namespace

Error explain_refusal(int code, const Event& event, const Target& target, const Kernel& kernel) {
  Error error = explain_code(code, event, target, kernel);
  error.code = code;
  return error;
}

}  // namespace sonde::capture
