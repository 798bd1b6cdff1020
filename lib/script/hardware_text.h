// What the CPU tells of a sample, in perf's words.
#pragma once

#include <string>

#include "sonde/perfdata/records.h"

namespace sonde::script {

// "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A".
std::string describe_data_source(uint64_t source);
// "4K", or "N/A" for 0.
std::string describe_page_size(uint64_t bytes);
// "P/-/-/12/": predicted, in a transaction, aborted, and the cycles since the branch before.
std::string describe_branch_flags(const perf_branch_entry& branch);

struct NamedRegister {
  std::string_view name;
  uint64_t value;
};
// `values` has one for each bit of `mask`, and `names` is by bit.
std::vector<NamedRegister> name_registers(uint64_t mask, perfdata::Words values, const std::vector<std::string>& names);

}  // namespace sonde::script
