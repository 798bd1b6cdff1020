// The two ways in which JITs name their code: /tmp/perf-PID.map, and jitdump files.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/bytes.h"

namespace sonde::symbols {

struct JitFunction {
  uint64_t address, size;
  uint64_t time;  // when it was loaded, on the monotonic clock; 0 where unknown
  std::string name;
};

// In file order. Lines that make no sense are passed over.
std::vector<JitFunction> parse_perf_map(std::string_view text);

// Reads a jitdump in pieces, since its JIT may still be writing, or may have been killed while it wrote.
class JitdumpParser {
 public:
  // Appends the functions of the whole records at the start of `bytes`, and returns how many bytes those took. The
  // next call goes on from there. After damage, all is taken and nothing appended.
  size_t parse(std::string_view bytes, std::vector<JitFunction>& functions);

 private:
  enum class State { kAtHeader, kAtRecord, kDamaged };

  // These return the size of what they read, or 0 where it is not whole.
  size_t parse_header(std::string_view bytes);
  size_t parse_record(std::string_view bytes, std::vector<JitFunction>& functions);

  State state_ = State::kAtHeader;
  bool swapped_ = false;
  bool timed_ = false;
  absl::flat_hash_map<uint64_t, std::string> names_;  // by the JIT's own number for the code, which a move refers to
};

}  // namespace sonde::symbols
