// Packets that describe the machine, and those that linux.sys_stats polls. `root` stands before /proc and /sys.
// Machines differ in which of those files they have, so one that cannot be read just adds nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sonde/perfetto/config.h"
#include "sonde/perfetto/protos.h"
#include "sonde/tracefs/ring_reader.h"

namespace sonde::perfetto {

std::string clock_snapshot_packet();
std::string system_info_packet(std::string_view producer);
std::string cpu_info_packet(const std::string& root = "");
std::string ftrace_stats_packet(proto::FtracePhase phase, const std::vector<tracefs::CpuStats>& cpus,
                                const std::vector<std::string>& unknown_events = {},
                                const std::vector<std::string>& failed_events = {});
std::string sys_stats_packet(const SysStatsConfig& config, SysStatsConfig::Poll poll, const std::string& root = "");

}  // namespace sonde::perfetto
