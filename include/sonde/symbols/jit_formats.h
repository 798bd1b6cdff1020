// The two ways in which JITs name their code: /tmp/perf-PID.map, and jitdump files.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/bytes.h"

namespace sonde::symbols {

// Where a jitdump has the rest of what it says about a function, which is read only if it is needed.
struct JitdumpParts {
  struct Extent {
    uint64_t position = 0;
    uint32_t size = 0;
  };

  Extent code, lines, eh_frame;
  uint16_t machine = 0;  // as in ELF
  bool swapped = false;
};

struct JitLine {
  uint64_t offset;  // in its function, from where it holds
  uint32_t line;
  std::string file;
};
// `body` is a function's JitdumpParts::lines. By offset.
std::vector<JitLine> parse_jitdump_lines(std::string_view body, bool swapped);

struct JitFunction {
  uint64_t address, size;
  uint64_t time;  // when it was loaded, on the monotonic clock; 0 where unknown
  std::string name;
  JitdumpParts parts;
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

  void parse_code_record(uint32_t kind, uint64_t time, ByteReader body, uint64_t end,
                         std::vector<JitFunction>& functions);

  State state_ = State::kAtHeader;
  bool swapped_ = false;
  bool timed_ = false;
  uint16_t machine_ = 0;
  uint64_t position_ = 0;  // in the file, of the next record
  // These come before the function that they describe: its lines by its address, and its rules just before it.
  absl::flat_hash_map<uint64_t, JitdumpParts::Extent> waiting_lines_;
  JitdumpParts::Extent waiting_eh_frame_;
  absl::flat_hash_map<uint64_t, JitFunction> loaded_;  // by the JIT's own number for the code, which a move refers to
};

}  // namespace sonde::symbols
