// What linux.sys_stats can poll, and the field of SysStatsConfig that asks for each.
#pragma once

#include <string_view>

#include "message.h"
#include "sonde/perfetto/config.h"

namespace sonde::perfetto {

struct PollField {
  SysStatsConfig::Poll poll;
  FieldName period;

  std::string_view name() const { return period.name.substr(0, period.name.find('_')); }
};

constexpr PollField kPollFields[] = {
    {SysStatsConfig::kMeminfo, {"meminfo_period_ms", 1}},    {SysStatsConfig::kVmstat, {"vmstat_period_ms", 3}},
    {SysStatsConfig::kStat, {"stat_period_ms", 5}},          {SysStatsConfig::kDevfreq, {"devfreq_period_ms", 7}},
    {SysStatsConfig::kCpufreq, {"cpufreq_period_ms", 8}},    {SysStatsConfig::kBuddyinfo, {"buddyinfo_period_ms", 9}},
    {SysStatsConfig::kDiskstat, {"diskstat_period_ms", 10}}, {SysStatsConfig::kPsi, {"psi_period_ms", 11}},
    {SysStatsConfig::kThermal, {"thermal_period_ms", 12}},   {SysStatsConfig::kCpuidle, {"cpuidle_period_ms", 13}},
};

}  // namespace sonde::perfetto
