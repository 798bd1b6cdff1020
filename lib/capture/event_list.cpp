#include <algorithm>

#include "builtin_events.h"
#include "pmu.h"
#include "sonde/capture/event_set.h"
#include "tracepoints.h"
#include "vendor_events.h"

namespace sonde::capture {
namespace {

Result<std::vector<EventListing>> list_builtin(uint32_t type, const EventSources& sources) {
  std::vector<EventListing> listed;
  for (const BuiltinEvent& builtin : builtin_events()) {
    if (builtin.type != type) continue;
    const std::vector<Event> events = SONDE_TRY(parse_events(builtin.name, sources));
    const auto is_here = [&](const Event& event) { return is_supported(event, sources.kernel.value_or(Kernel())); };
    if (type == PERF_TYPE_SOFTWARE || std::any_of(events.begin(), events.end(), is_here))
      listed.push_back({builtin.name, builtin.alias});
  }
  return listed;
}

Result<std::vector<EventListing>> list_unsorted(EventKind kind, const EventSources& sources) {
  std::vector<EventListing> listed;
  switch (kind) {
    case EventKind::kHardware:
      return list_builtin(PERF_TYPE_HARDWARE, sources);
    case EventKind::kSoftware:
      return list_builtin(PERF_TYPE_SOFTWARE, sources);
    case EventKind::kTool:
      for (const auto& [name, tool] : kToolEvents) listed.push_back({std::string(name)});
      break;
    case EventKind::kCache:
      return list_builtin(PERF_TYPE_HW_CACHE, sources);
    case EventKind::kPmu:
      for (const Pmu& pmu : Pmu::load_all(sources.pmu_root))
        for (const std::string& name : pmu.event_names())
          listed.push_back({.name = fmt::format("{}/{}/", pmu.name(), name),
                            .pmu = pmu.name(),
                            .encoding = SONDE_TRY(pmu.encoding_of(name))});
      break;
    case EventKind::kTracepoint: {
      const std::string folder = SONDE_TRY(tracepoint_folder(sources));
      for (std::string& name : SONDE_TRY(match_tracepoints(folder, "*", "*"))) listed.push_back({std::move(name)});
      break;
    }
    case EventKind::kVendor:
      if (sources.vendor_names) return list_vendor_events();
  }
  return listed;
}

}  // namespace

Result<std::vector<EventListing>> list_events(EventKind kind, const EventSources& sources) {
  std::vector<EventListing> listed = SONDE_TRY(list_unsorted(kind, sources));
  std::sort(listed.begin(), listed.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  return listed;
}

}  // namespace sonde::capture
