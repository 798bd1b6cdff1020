// This machine's sockets, cores, caches and nodes, from sysfs. What it does not say is left out.
#pragma once

#include <optional>
#include <vector>

#include "sonde/capture/event.h"
#include "sonde/perfdata/topology.h"

namespace sonde::capture {

constexpr int kUnknownPart = perfdata::Topology::kUnknown;

// A number in the CPU's topology folder: "core_id", "cluster_id", "die_id" or "physical_package_id".
int topology_number(const Kernel& kernel, int cpu, std::string_view name);
int node_of(const Kernel& kernel, int cpu);

struct CachePlace {
  int level = kUnknownPart, id = kUnknownPart;
};
// The CPU's cache of that level, or with none its last.
CachePlace cache_of(const Kernel& kernel, int cpu, std::optional<int> level);

perfdata::Topology read_topology(const Kernel& kernel, const EventSources& sources, uint32_t cpus_available);

}  // namespace sonde::capture
