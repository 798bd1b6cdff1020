// The parts of a jitdump file.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/bytes.h"
#include "sonde/symbols/jit_formats.h"

namespace sonde::testing {

inline std::string jitdump_header() {
  constexpr uint32_t kMagic = 0x4a695444, kVersion = 1, kSize = 40;
  std::string header;
  for (const uint32_t field : {kMagic, kVersion, kSize}) append_bytes(header, field);
  header.resize(kSize);
  return header;
}

// `words` follow the pid and the tid.
inline std::string jitdump_record(uint32_t kind, uint64_t time, const std::vector<uint64_t>& words,
                                  const std::string& rest) {
  std::string body;
  append_bytes(body, time);
  append_bytes(body, uint64_t{0});
  for (const uint64_t word : words) append_bytes(body, word);
  body += rest;
  std::string record;
  append_bytes(record, kind);
  append_bytes(record, static_cast<uint32_t>(2 * sizeof(uint32_t) + body.size()));
  return record + body;
}

inline std::string code_load(const symbols::JitFunction& function, uint64_t number = 0) {
  return jitdump_record(0, function.time, {function.address, function.address, function.size, number},
                        function.name + '\0');
}

}  // namespace sonde::testing
