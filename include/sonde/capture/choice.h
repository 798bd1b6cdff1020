// What the user asked to observe, and whom, before names are looked up. Every command that opens events has these.
#pragma once

#include <string>
#include <vector>

#include "sonde/capture/event.h"
#include "sonde/capture/target.h"

namespace sonde::capture {

// This machine's PMUs and tracepoints. tracefs is mounted, privately, only if it is needed and not mounted yet.
EventSources host_event_sources();

struct EventChoice {
  struct Request {
    std::string text;    // in perf's event syntax
    std::string filter;  // for the tracepoints among them
  };

  std::vector<Request> requests;
  std::vector<std::string> cgroups;  // one for all events, or one for each
  bool all_user = false;
  bool all_kernel = false;

  // Narrows the last request.
  Status add_filter(std::string_view expression);
  // The events requested, or those of `defaults` where there is no request.
  Result<std::vector<Event>> resolve(const EventSources& sources, std::string_view defaults) const;
  // Applies what holds for every event.
  Status confine(std::vector<Event>& events) const;
};

struct TargetChoice {
  bool all_cpus = false;
  bool no_inherit = false;
  Target target;

  // `child` is the command's process, or -1. Beside any other target it only says for how long to observe.
  Result<Target> resolve(pid_t child, bool has_cgroups) const;
};

}  // namespace sonde::capture
