#include "sonde/capture/choice.h"

#include <memory>

#include "groups.h"
#include "sonde/tracefs/mount.h"

namespace sonde::capture {

EventSources host_event_sources() {
  EventSources sources{.kernel = Kernel()};
  sources.tracefs_root = [mount = std::make_shared<std::optional<tracefs::Tracefs>>()]() -> Result<std::string> {
    if (!*mount) *mount = SONDE_TRY(tracefs::Tracefs::open());
    return (*mount)->root();
  };
  return sources;
}

Status EventChoice::add_filter(std::string_view expression) {
  if (requests.empty()) return usage_error("it must follow a tracepoint's -e");
  std::string& filter = requests.back().filter;
  filter = filter.empty() ? std::string(expression) : fmt::format("({}) && ({})", filter, expression);
  return {};
}

Result<std::vector<Event>> EventChoice::resolve(const EventSources& sources, std::string_view defaults) const {
  if (requests.empty()) return defaults.empty() ? std::vector<Event>() : parse_events(defaults, sources);
  std::vector<Event> all;
  for (const Request& request : requests) {
    std::vector<Event> events = SONDE_TRY(parse_events(request.text, sources));
    if (!request.filter.empty() && !events.back().probe.empty())
      return usage_error("--filter needs a probe that is defined in tracefs").with_hint("add it with 'sonde probe'");
    if (!request.filter.empty() && !events.back().is_tracepoint())
      return usage_error("--filter needs a tracepoint, which '{}' is not", events.back().name);
    for (Event& event : events) {
      if (event.is_tracepoint()) event.filter = request.filter;
      all.push_back(std::move(event));
    }
  }
  SONDE_TRY(lead_topdown_with_slots(all, sources));
  choose_group_samplers(all);
  return all;
}

Status EventChoice::confine(std::vector<Event>& events) const {
  if (all_user && all_kernel) return usage_error("--all-user and --all-kernel exclude each other");
  if (cgroups.size() > events.size())
    return usage_error("-G names {} cgroups for {} events", cgroups.size(), events.size())
        .with_hint("give one cgroup for all events, or repeat the event for each: -e cpu-clock,cpu-clock -G a,b");
  for (size_t index = 0; index < events.size(); ++index) {
    Event& event = events[index];
    if (cgroups.size() == 1)
      event.cgroup = cgroups.front();
    else if (index < cgroups.size())
      event.cgroup = cgroups[index];
    if ((!all_user && !all_kernel) || event.levels_chosen) continue;
    event.attr.exclude_kernel = all_user;
    event.attr.exclude_user = all_kernel;
    event.levels_chosen = true;
  }
  return {};
}

Result<Target> TargetChoice::resolve(pid_t child, bool has_cgroups) const {
  Target resolved = target;
  if (target.attaches() && (all_cpus || has_cgroups))
    return usage_error("{} cannot be combined with -p, -t or -u", all_cpus ? "-a" : "-G")
        .with_hint("observe either whole CPUs or chosen tasks");
  if (target.descendants && no_inherit) return usage_error("--tree and --no-inherit exclude each other");
  if (target.descendants && target.pids.empty() && !target.tids.empty())
    return usage_error("--tree is for processes, and -t names threads").with_hint("use -p");
  // As in perf, -t means those threads alone.
  resolved.inherit = !no_inherit && (target.tids.empty() || !target.pids.empty());
  if (!target.attaches() && !all_cpus && !has_cgroups && target.cpus.empty()) resolved.child = child;
  return resolved;
}

}  // namespace sonde::capture
