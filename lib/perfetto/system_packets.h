// Packets that describe the machine, and those that linux.sys_stats polls from /proc and /sys.
#pragma once

#include <string>
#include <vector>

#include "sonde/perfetto/config.h"
#include "sonde/tracefs/ring_reader.h"

namespace sonde::perfetto {

std::string clock_snapshot_packet();
std::string system_info_packet(std::string_view producer);
std::string cpu_info_packet();
std::string ftrace_stats_packet(bool at_end, const std::vector<tracefs::CpuStats>& cpus,
                                const std::vector<std::string>& unknown_events = {},
                                const std::vector<std::string>& failed_events = {});
std::string sys_stats_packet(const SysStatsConfig& config, SysStatsConfig::Poll poll);

}  // namespace sonde::perfetto
