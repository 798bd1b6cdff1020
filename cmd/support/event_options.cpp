#include "support/event_options.h"

#include <memory>

#include "sonde/tracefs/mount.h"

namespace sonde::cmd {
namespace {

Status append_ids(std::string_view text, std::vector<int>& ids) {
  for (const int id : SONDE_TRY(parse_id_list(text))) ids.push_back(id);
  return {};
}

}  // namespace

capture::EventSources host_event_sources() {
  capture::EventSources sources;
  sources.tracefs_root = [mount = std::make_shared<std::optional<tracefs::Tracefs>>()]() -> Result<std::string> {
    if (!*mount) *mount = SONDE_TRY(tracefs::Tracefs::open());
    return (*mount)->root();
  };
  return sources;
}

void EventOptions::declare(OptionTable& options) {
  options.value({'e', "event", "EVENT,...", "the events to use (see 'sonde list'); may be repeated"},
                [this](std::string_view text) { return requests.push_back({std::string(text)}), Status(); });
  options.value({0, "filter", "EXPRESSION", "keep only matching hits of the tracepoints in the -e before it"},
                [this](std::string_view text) -> Status {
                  if (requests.empty()) return usage_error("it must follow a tracepoint's -e");
                  std::string& filter = requests.back().filter;
                  filter = filter.empty() ? std::string(text) : fmt::format("({}) && ({})", filter, text);
                  return {};
                });
  options.value({'G', "cgroup", "NAME,...", "only tasks in this cgroup; with several, one for each event"},
                [this](std::string_view text) {
                  do cgroups.emplace_back(take_until(text, ','));
                  while (!text.empty());
                  return Status();
                });
  options.flag({0, "all-user", "", "observe user space only"}, all_user);
  options.flag({0, "all-kernel", "", "observe the kernel only"}, all_kernel);
}

Result<std::vector<capture::Event>> EventOptions::resolve(const capture::EventSources& sources,
                                                          std::string_view defaults) const {
  if (requests.empty())
    return defaults.empty() ? std::vector<capture::Event>() : capture::parse_events(defaults, sources);
  std::vector<capture::Event> all;
  for (const Request& request : requests) {
    std::vector<capture::Event> events = SONDE_TRY(capture::parse_events(request.text, sources));
    if (!request.filter.empty() && !events.back().is_tracepoint())
      return usage_error("--filter needs a tracepoint, which '{}' is not", events.back().name);
    for (capture::Event& event : events) {
      if (event.is_tracepoint()) event.filter = request.filter;
      all.push_back(std::move(event));
    }
  }
  return all;
}

Status EventOptions::confine(std::vector<capture::Event>& events) const {
  if (all_user && all_kernel) return usage_error("--all-user and --all-kernel exclude each other");
  if (cgroups.size() > events.size())
    return usage_error("-G names {} cgroups for {} events", cgroups.size(), events.size())
        .with_hint("give one cgroup for all events, or repeat the event for each: -e cpu-clock,cpu-clock -G a,b");
  for (size_t index = 0; index < events.size(); ++index) {
    capture::Event& event = events[index];
    if (cgroups.size() == 1 || index < cgroups.size()) event.cgroup = cgroups[cgroups.size() == 1 ? 0 : index];
    if ((!all_user && !all_kernel) || event.levels_chosen) continue;
    event.attr.exclude_kernel = all_user;
    event.attr.exclude_user = all_kernel;
    event.levels_chosen = true;
  }
  return {};
}

void TargetOptions::declare(OptionTable& options) {
  options.flag({'a', "all-cpus", "", "everything on every CPU (the default without a command)"}, all_cpus);
  options.parsed({'C', "cpu", "LIST", "only these CPUs, as in 0,2-3"}, target.cpus, parse_cpu_list);
  options.value({'p', "pid", "PID,...", "these running processes"},
                [this](std::string_view text) { return append_ids(text, target.pids); });
  options.value({'t', "tid", "TID,...", "these running threads"},
                [this](std::string_view text) { return append_ids(text, target.tids); });
  options.parsed({'u', "uid", "USER", "this user's running processes"}, target.uid, capture::parse_user);
  options.flag({'i', "no-inherit", "", "leave out the threads and processes that the target starts"}, no_inherit);
}

Result<capture::Target> TargetOptions::resolve(pid_t child, bool has_cgroups) const {
  capture::Target resolved = target;
  if (target.attaches() && (all_cpus || has_cgroups))
    return usage_error("{} cannot be combined with -p, -t or -u", all_cpus ? "-a" : "-G")
        .with_hint("observe either whole CPUs or chosen tasks");
  // As in perf, -t means those threads alone.
  resolved.inherit = !no_inherit && (target.tids.empty() || !target.pids.empty());
  if (!target.attaches() && !all_cpus && !has_cgroups && target.cpus.empty()) resolved.child = child;
  return resolved;
}

}  // namespace sonde::cmd
