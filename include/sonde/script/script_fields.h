// Which fields `sonde script` prints for each event: perf's defaults, as changed by -F.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sonde/base/result.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::script {

enum ScriptField : uint32_t {
  kFieldComm = 1 << 0,
  kFieldTid = 1 << 1,
  kFieldPid = 1 << 2,
  kFieldTime = 1 << 3,
  kFieldCpu = 1 << 4,
  kFieldEvent = 1 << 5,
  kFieldTrace = 1 << 6,
  kFieldIp = 1 << 7,
  kFieldSymbol = 1 << 8,
  kFieldObject = 1 << 9,
  kFieldAddress = 1 << 10,
  kFieldSymbolOffset = 1 << 11,
  kFieldSourceLine = 1 << 12,
  kFieldPeriod = 1 << 13,
  kFieldWeight = 1 << 14,
  kFieldBranches = 1 << 15,
  kFieldMisc = 1 << 16,
  kFieldPhysicalAddress = 1 << 17,
  kFieldInterruptRegisters = 1 << 18,
  kFieldUserRegisters = 1 << 19,
  kFieldBranchSymbols = 1 << 20,
  kFieldBranchOffsets = 1 << 21,
  kFieldDataSource = 1 << 22,
  kFieldCgroup = 1 << 23,
  kFieldDataPageSize = 1 << 24,
  kFieldCodePageSize = 1 << 25,
  kFieldLatency = 1 << 26,
};

class ScriptFields {
 public:
  // One -F: "comm,tid", "+pid,-period", or either after "hw:", "sw:", "trace:", "raw:" or "break:".
  Status parse(std::string_view text);
  uint32_t for_event(const perf_event_attr& attr, bool shows_stacks) const;
  // Fails where a field was asked for by name and no event records it. perf lets branches pass.
  Status check(const perfdata::Metadata& metadata, bool as_perf = false) const;

 private:
  struct Choice {
    std::optional<uint32_t> only;
    uint32_t added = 0, removed = 0;
  };
  static size_t kind_of(const perf_event_attr& attr);

  std::array<Choice, PERF_TYPE_MAX> choices_;
};

}  // namespace sonde::script
