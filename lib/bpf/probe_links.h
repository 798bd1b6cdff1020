// Sets kprobes and uprobes, with a program on each. They last as long as the links that these return.
#pragma once

#include <vector>

#include "sonde/bpf/probes.h"

namespace sonde::bpf {

// BPF_TRACE_UPROBE_MULTI, which Debian 12's headers lack.
constexpr uint32_t kAttachToManyUprobes = 48;

// A place, and its index among the program's sites.
struct NumberedPlace {
  const ProbePlace* place;
  uint64_t site;
};

// In one process, or with capture::kAnyTask in all.
Result<UniqueFd> link_probe(const NumberedPlace& where, int program, int pid);

// From Linux 6.6 on, one link can hold many uprobes. Removing a link takes a tenth of a second, however many it has.
bool can_link_many_uprobes();
// In all processes. The places are of one file, and all entries or all returns. The program must have been loaded for
// kAttachToManyUprobes.
Result<UniqueFd> link_many_uprobes(const std::vector<NumberedPlace>& places, int program);

}  // namespace sonde::bpf
