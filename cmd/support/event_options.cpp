#include "support/event_options.h"

namespace sonde::cmd {

OptionTable::Handler appending_ids(std::vector<int>& ids) {
  return [&ids](std::string_view text) -> Status {
    for (const int id : SONDE_TRY(parse_id_list(text))) ids.push_back(id);
    return {};
  };
}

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
  options.value({0, "filter", "EXPRESSION", "keep only matching hits of the tracepoints in the -e before it"},
                [&events](std::string_view text) { return events.add_filter(text); });
  options.value({'G', "cgroup", "NAME,...", "only tasks in this cgroup; with several, one for each event"},
                appending_cgroups(events.cgroups));
  options.flag({0, "all-user", "", "observe user space only"}, events.all_user);
  options.flag({0, "all-kernel", "", "observe the kernel only"}, events.all_kernel);
}

void declare_target(OptionTable& options, capture::TargetChoice& choice) {
  capture::Target& target = choice.target;
  options.flag({'a', "all-cpus", "", "everything on every CPU (the default without a command)"}, choice.all_cpus);
  options.parsed({'C', "cpu", "LIST", "only these CPUs, as in 0,2-3"}, target.cpus, parse_cpu_list);
  options.value({'p', "pid", "PID,...", "these running processes"}, appending_ids(target.pids));
  options.value({'t', "tid", "TID,...", "these running threads"}, appending_ids(target.tids));
  options.parsed({'u', "uid", "USER", "this user's running processes"}, target.uid, capture::parse_user);
  options.flag({'i', "no-inherit", "", "leave out the threads and processes that the target starts"},
               choice.no_inherit);
}

}  // namespace sonde::cmd
