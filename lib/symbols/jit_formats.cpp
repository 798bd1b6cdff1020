#include "sonde/symbols/jit_formats.h"

#include <absl/container/flat_hash_map.h>

#include "sonde/base/bytes.h"
#include "sonde/base/text.h"

namespace sonde::symbols {

std::vector<JitFunction> parse_perf_map(std::string_view text) {
  std::vector<JitFunction> functions;
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  while (!text.empty()) {
    std::string_view line = trim(take_until(text, '\n'));  // "START SIZE NAME"
    const auto take_number = [&] {
      const std::string_view word = line.substr(0, line.find_first_of(" \t"));
      line = trim(line.substr(word.size()));
      return parse_integer<uint64_t>(word, 16);
    };
    const auto address = take_number(), size = take_number();
    if (address && size && !line.empty()) functions.push_back({*address, *size, 0, line});
  }
  return functions;
}

std::vector<JitFunction> parse_jitdump(std::string_view bytes) {
  constexpr uint32_t kMagic = 0x4a695444, kCodeLoad = 0, kCodeMove = 1, kPrefixSize = 16;
  constexpr uint64_t kTimesAreCycles = 1;
  ByteReader header(bytes);
  const uint32_t magic = header.u32();
  header.set_swapped(magic != kMagic);
  header.skip(4);
  const uint32_t header_size = header.u32();
  header.skip(20);
  const bool timed = !(header.u64() & kTimesAreCycles);
  if (!header.ok() || (magic != kMagic && magic != byte_swap(kMagic))) return {};

  std::vector<JitFunction> functions;
  absl::flat_hash_map<uint64_t, std::string_view> names;
  ByteReader file(bytes, header.swapped());
  for (file.skip(header_size); !file.at_end();) {
    const uint32_t kind = file.u32(), record_size = file.u32();
    const uint64_t time = file.u64() * timed;
    ByteReader record(file.bytes(uint64_t{record_size} - kPrefixSize), file.swapped());
    if (kind != kCodeLoad && kind != kCodeMove) continue;
    record.skip(kind == kCodeLoad ? 16 : 24);  // pid, tid, and addresses that are not the code's new one
    const uint64_t address = record.u64(), size = record.u64(), index = record.u64();
    const std::string_view name = kind == kCodeLoad ? names[index] = record.c_string() : names[index];
    if (record.ok() && !name.empty()) functions.push_back({address, size, time, name});
  }
  return functions;
}

}  // namespace sonde::symbols
