// The options that say what to observe and whom, which every command that opens events has.
#pragma once

#include "sonde/base/console.h"
#include "sonde/base/options.h"
#include "sonde/capture/choice.h"

namespace sonde::cmd {

// -e, --filter, -G, --all-user and --all-kernel.
void declare_events(OptionTable& options, capture::EventChoice& events);
// -a, -C, -p, -t, -u and -i.
void declare_tree(OptionTable& options, bool& descendants);
// For a tracer that takes a list of processes: those of -p, and with --tree their descendants.
std::vector<int> processes_meant(const std::vector<int>& pids, bool tree, const Console& console);
void declare_target(OptionTable& options, capture::TargetChoice& choice);

// -D, whose -1 waits for --control, and that.
void declare_control(OptionTable& options, uint64_t& delay_nanos, bool& starts_disabled, std::string& control);

// The handler of -G.
OptionTable::Handler appending_cgroups(std::vector<std::string>& cgroups);
// A time whose bare number is of milliseconds.
Result<uint64_t> parse_milliseconds(std::string_view text);

}  // namespace sonde::cmd
