#include "sonde/symbols/jit_formats.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

constexpr uint32_t kJitdumpMagic = 0x4a695444;
constexpr uint64_t kJitdumpTimesAreCycles = 1;  // a flag in the header
constexpr uint32_t kJitdumpCodeLoad = 0;
constexpr uint32_t kJitdumpCodeMove = 1;
constexpr uint32_t kJitdumpLines = 2;
constexpr uint32_t kJitdumpUnwinding = 4;

std::optional<uint64_t> take_hex_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(word.size()));
  return parse_integer<uint64_t>(word, 16);
}

}  // namespace

std::vector<JitFunction> parse_perf_map(std::string_view text) {
  std::vector<JitFunction> functions;
  while (!text.empty()) {
    std::string_view line = trim(without_byte_order_mark(take_until(text, '\n')));  // "START SIZE NAME"
    const std::optional<uint64_t> address = take_hex_word(line);
    const std::optional<uint64_t> size = take_hex_word(line);
    if (address && size && !line.empty()) functions.push_back({*address, *size, 0, std::string(line)});
  }
  return functions;
}

size_t JitdumpParser::parse_header(std::string_view bytes) {
  ByteReader header(bytes);
  const uint32_t magic = header.u32();
  swapped_ = magic != kJitdumpMagic;
  header.set_swapped(swapped_);
  header.skip(sizeof(uint32_t));  // the version
  const uint32_t size = header.u32();
  machine_ = static_cast<uint16_t>(header.u32());
  header.skip(2 * sizeof(uint32_t) + sizeof(uint64_t));  // padding, the pid and a time
  timed_ = !(header.u64() & kJitdumpTimesAreCycles);
  if (!header.ok()) return 0;
  if ((swapped_ && magic != byte_swap(kJitdumpMagic)) || size == 0) {
    state_ = State::kDamaged;
    return 0;
  }
  if (size > bytes.size()) return 0;
  state_ = State::kAtRecord;
  return size;
}

size_t JitdumpParser::parse_record(std::string_view bytes, std::vector<JitFunction>& functions) {
  ByteReader prefix(bytes, swapped_);
  const uint32_t kind = prefix.u32();
  const uint32_t record_size = prefix.u32();
  const uint64_t time = prefix.u64();
  if (!prefix.ok() || record_size > bytes.size()) return 0;
  const size_t prefix_size = bytes.size() - prefix.remaining();
  if (record_size < prefix_size) {
    state_ = State::kDamaged;
    return 0;
  }
  ByteReader body(prefix.bytes(record_size - prefix_size), swapped_);
  const uint64_t end = position_ + record_size;
  if (kind == kJitdumpCodeLoad || kind == kJitdumpCodeMove) {
    parse_code_record(kind, time, body, end, functions);
  } else if (kind == kJitdumpLines) {
    const JitdumpParts::Extent whole{end - body.remaining(), static_cast<uint32_t>(body.remaining())};
    waiting_lines_[body.u64()] = whole;
  } else if (kind == kJitdumpUnwinding) {
    const uint64_t size = body.u64();
    const uint64_t header_size = body.u64();  // of the .eh_frame_hdr that follows the .eh_frame
    body.skip(sizeof(uint64_t));              // how much of it is mapped
    if (header_size <= size && size <= body.remaining())
      waiting_eh_frame_ = {end - body.remaining(), static_cast<uint32_t>(size - header_size)};
  }
  return record_size;
}

// `end` is the position in the file at which the record ends.
void JitdumpParser::parse_code_record(uint32_t kind, uint64_t time, ByteReader body, uint64_t end,
                                      std::vector<JitFunction>& functions) {
  body.skip(2 * sizeof(uint32_t) + sizeof(uint64_t));         // the pid, the tid and a second copy of the address
  if (kind == kJitdumpCodeMove) body.skip(sizeof(uint64_t));  // where it was
  const uint64_t address = body.u64();
  const uint64_t size = body.u64();
  JitFunction& function = loaded_[body.u64()];
  if (kind == kJitdumpCodeLoad) {
    function.name = body.c_string();
    function.parts = {.eh_frame = waiting_eh_frame_, .machine = machine_, .swapped = swapped_};
    waiting_eh_frame_ = {};
    if (size <= body.remaining()) function.parts.code = {end - body.remaining(), static_cast<uint32_t>(size)};
    if (const auto lines = waiting_lines_.extract(address)) function.parts.lines = lines.mapped();
  }
  if (body.ok() && !function.name.empty())
    functions.push_back({address, size, timed_ ? time : 0, function.name, function.parts});
}

namespace {

// Node.js 20 writes freed memory, NULs and all, in place of a file's name. So the name goes on to the first NUL that is
// followed by the address of another line, or by nothing but padding.
size_t file_name_size(std::string_view rest, uint64_t function_address, bool is_last, bool swapped) {
  constexpr uint64_t kLargestFunction = uint64_t{1} << 24;
  constexpr size_t kLongestName = 4096;
  if (is_last) return std::min(rest.find_last_not_of('\0') + 1, kLongestName);
  const size_t first = rest.find('\0');
  for (size_t end = first; end < kLongestName; end = rest.find('\0', end + 1))
    if (ByteReader(rest.substr(end + 1), swapped).u64() - function_address < kLargestFunction) return end;
  return first;
}

}  // namespace

std::vector<JitLine> parse_jitdump_lines(std::string_view body, bool swapped) {
  constexpr std::string_view kSameFile = "\xff";
  ByteReader reader(body, swapped);
  const uint64_t function_address = reader.u64();
  std::vector<JitLine> lines;
  for (uint64_t left = reader.u64(); left > 0; --left) {
    const uint64_t address = reader.u64();
    const uint32_t line = reader.u32();
    reader.skip(sizeof(uint32_t));  // the column
    std::string_view file = reader.bytes(file_name_size(reader.rest(), function_address, left == 1, swapped));
    reader.skip(1);
    if (!reader.ok()) break;
    if (file.empty() || file.find('\0') != std::string_view::npos) file = "??";
    lines.push_back({address - function_address, line,
                     file == kSameFile && !lines.empty() ? lines.back().file : std::string(file)});
  }
  std::ranges::stable_sort(lines, {}, &JitLine::offset);
  return lines;
}

size_t JitdumpParser::parse(std::string_view bytes, std::vector<JitFunction>& functions) {
  size_t taken = 0;
  while (state_ != State::kDamaged) {
    const std::string_view rest = bytes.substr(taken);
    const size_t size = state_ == State::kAtHeader ? parse_header(rest) : parse_record(rest, functions);
    if (size == 0) break;
    taken += size;
    position_ += size;
  }
  return state_ == State::kDamaged ? bytes.size() : taken;
}

}  // namespace sonde::symbols
