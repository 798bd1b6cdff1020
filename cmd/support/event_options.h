// The options that say what to observe and whom, which every command that opens events has.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sonde/base/options.h"
#include "sonde/capture/event.h"
#include "sonde/capture/target.h"

namespace sonde::cmd {

// This machine's PMUs and tracepoints. tracefs is mounted, privately, only if it is needed and not mounted yet.
capture::EventSources host_event_sources();

// -e, --filter, -G, --all-user and --all-kernel.
struct EventOptions {
  struct Request {
    std::string text;
    std::string filter;
  };
  std::vector<Request> requests;
  std::vector<std::string> cgroups;
  bool all_user = false;
  bool all_kernel = false;

  void declare(OptionTable& options);
  // The events of -e, or of `defaults` where there was no -e.
  Result<std::vector<capture::Event>> resolve(const capture::EventSources& sources, std::string_view defaults) const;
  // Applies the options that hold for every event.
  Status confine(std::vector<capture::Event>& events) const;
};

// -a, -C, -p, -t, -u and -i.
struct TargetOptions {
  bool all_cpus = false;
  bool no_inherit = false;
  capture::Target target;

  void declare(OptionTable& options);
  // `child` is the command's process, or -1. Beside any other target it only says for how long to observe.
  Result<capture::Target> resolve(pid_t child, bool has_cgroups) const;
};

}  // namespace sonde::cmd
