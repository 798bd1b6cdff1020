#include "support/event_options.h"
#include "sonde/base/process.h"

namespace sonde::cmd {

// An empty name stays: it leaves its event without a cgroup.
OptionTable::Handler appending_cgroups(std::vector<std::string>& cgroups) {
  return [&cgroups](std::string_view text) {
    do cgroups.emplace_back(take_until(text, ','));
    while (!text.empty());
    return Status();
  };
}

Result<uint64_t> parse_milliseconds(std::string_view text) { return parse_duration(text, kNanosPerMilli); }

void declare_events(OptionTable& options, capture::EventChoice& events) {
  options.value({'e', "event", "EVENT,...", "the events to use (see 'sonde list'); may be repeated"},
                [&events](std::string_view text) {
                  events.requests.push_back({std::string(text)});
                  return Status();
                });
  options.repeatable();
  options.value({0, "filter", "EXPRESSION", "keep only matching hits of the tracepoints in the -e before it"},
                [&events](std::string_view text) { return events.add_filter(text); });
  options.repeatable();
  options.value({'G', "cgroup", "NAME,...", "only tasks in this cgroup; with several, one for each event"},
                appending_cgroups(events.cgroups));
  options.repeatable();
  options.flag({0, "all-user", "", "observe user space only"}, events.all_user);
  options.flag({0, "all-kernel", "", "observe the kernel only"}, events.all_kernel);
}

void declare_control(OptionTable& options, uint64_t& delay_nanos, bool& starts_disabled, std::string& control) {
  options.value({'D', "delay", "MS", "begin this long after the start; with -1, when --control says so"},
                [&delay_nanos, &starts_disabled](std::string_view text) -> Status {
                  starts_disabled = text == "-1";
                  delay_nanos = starts_disabled ? 0 : SONDE_TRY(parse_milliseconds(text));
                  return {};
                });
  options.text({0, "control", "fd:IN[,ACK]|fifo:IN[,ACK]", "take commands such as enable, disable and stop from there"},
               control);
}

void declare_tree(OptionTable& options, bool& descendants) {
  options.flag({0, "tree", "", "with -p, also the processes that they have started, and those that they start"},
               descendants);
  options.newcomer();
}

std::vector<int> processes_meant(const std::vector<int>& pids, bool tree, const Console& console) {
  if (tree) return with_descendants(pids);
  console.show(descendants_left_out(pids));
  return pids;
}

void declare_target(OptionTable& options, capture::TargetChoice& choice) {
  capture::Target& target = choice.target;
  options.flag({'a', "all-cpus", "", "everything on every CPU (the default without a command)"}, choice.all_cpus);
  options.cpus({'C', "cpu", "LIST", "only these CPUs, as in 0,2-3"}, target.cpus);
  options.ids({'p', "pid", "PID,...", "these running processes"}, target.pids);
  declare_tree(options, target.descendants);
  options.ids({'t', "tid", "TID,...", "these running threads"}, target.tids);
  options.parsed({'u', "uid", "USER", "this user's running processes"}, target.uid, capture::parse_user);
  options.flag({'i', "no-inherit", "", "leave out the threads and processes that the target starts"},
               choice.no_inherit);
}

}  // namespace sonde::cmd
