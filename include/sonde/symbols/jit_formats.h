// The two ways in which JITs name their code: /tmp/perf-PID.map, and jitdump files.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sonde::symbols {

struct JitFunction {
  uint64_t address, size;
  uint64_t time;  // when it was loaded, on the monotonic clock; 0 where unknown
  std::string_view name;
};

// Both give what is whole, in file order, since the JIT may have been killed while it wrote.
std::vector<JitFunction> parse_perf_map(std::string_view text);
std::vector<JitFunction> parse_jitdump(std::string_view bytes);

}  // namespace sonde::symbols
