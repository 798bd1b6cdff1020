// How a machine's CPUs are laid out, and the features of a file that say so.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sonde/perfdata/metadata.h"

namespace sonde::perfdata {

// Lists of CPUs are text, as in sysfs: "0-3,8".
struct Topology {
  static constexpr int32_t kUnknown = -1;

  struct Cpu {
    int32_t core = kUnknown, socket = kUnknown, die = kUnknown;
    bool operator==(const Cpu&) const = default;
  };
  struct Node {
    uint32_t number;
    uint64_t total_kb, free_kb;
    std::string cpus;
    bool operator==(const Node&) const = default;
  };
  struct Cache {
    uint32_t level, line_size, sets, ways;
    std::string type, size, cpus;
    bool operator==(const Cache&) const = default;
  };
  struct CoreType {
    std::string pmu, cpus;
    bool operator==(const CoreType&) const = default;
  };

  std::vector<std::string> sockets, dies, cores;  // the CPUs of each
  std::vector<Cpu> cpus;                          // one for each of Metadata::cpus_available
  std::vector<Node> nodes;
  std::vector<Cache> caches;
  std::vector<CoreType> core_types;  // only of a hybrid CPU

  bool operator==(const Topology&) const = default;
};

void add_topology(const Topology& topology, Metadata& metadata);
// What a file lacks, or has damaged, is empty.
Topology decode_topology(const Metadata& metadata, bool swapped = false);

}  // namespace sonde::perfdata
