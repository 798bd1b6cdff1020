#include "sonde/tracefs/tracing_data.h"

#include <bit>

#include "conversion.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

constexpr size_t kLongestSystemName = 256;

bool is_size_of_long(uint32_t size) { return size == sizeof(uint32_t) || size == sizeof(uint64_t); }

}  // namespace

const EventFormat* TracingData::find(uint64_t id) const {
  const auto found = id <= UINT32_MAX ? formats.find(static_cast<uint32_t>(id)) : formats.end();
  return found == formats.end() ? nullptr : &found->second;
}

Status TracingData::read_preamble(ByteReader& reader) {
  if (reader.bytes(kTracingMagic.size()) != kTracingMagic) return fail("the tracing data has the wrong signature");
  version = reader.c_string();
  abi.swapped = (reader.u8() != 0) != (std::endian::native == std::endian::big);
  reader.set_swapped(abi.swapped);
  abi.long_size = reader.u8();
  commit_size = abi.long_size;
  page_size = reader.u32();
  if (!reader.ok() || !is_size_of_long(abi.long_size)) return fail("the tracing data's header is damaged");
  return {};
}

void TracingData::read_page_header(ByteReader& reader) {
  reader.c_string();
  // The preamble gives the recorder's long, and a 32-bit recorder can run on a 64-bit kernel.
  for (const Field& field : parse_fields(reader.bytes(reader.u64()), abi)) {
    if (field.name != "commit" || !is_size_of_long(field.size)) continue;
    commit_size = field.size;
    abi.long_size = field.size;
  }
  reader.c_string();
  reader.skip(reader.u64());
}

void TracingData::read_formats(ByteReader& reader, std::string_view system) {
  for (uint32_t count = reader.u32(); count > 0 && reader.ok(); --count) {
    auto format = EventFormat::parse(system.substr(0, kLongestSystemName), reader.bytes(reader.u64()), abi);
    if (format)
      formats.emplace(format->id, std::move(*format));
    else
      ++unreadable_formats;
  }
}

void TracingData::read_systems(ByteReader& reader) {
  for (uint32_t count = reader.u32(); count > 0 && reader.ok(); --count) read_formats(reader, reader.c_string());
}

void TracingData::add_strings(std::string_view text) {
  for (std::string_view line : split(text, '\n')) {
    const auto address = parse_integer<uint64_t>(trim(take_until(line, ':')), 16);
    line = trim(line);
    if (address && line.size() >= 2) strings[*address] = unescape_c_string(line.substr(1, line.size() - 2));
  }
}

void TracingData::add_task_names(std::string_view text) {
  for (std::string_view line : split(text, '\n'))
    if (const auto tid = parse_integer<int32_t>(take_until(line, ' ')); tid && line != "<...>") task_names[*tid] = line;
}

Result<TracingData> TracingData::parse(ByteReader& reader) {
  TracingData data;
  SONDE_TRY(data.read_preamble(reader));
  data.read_page_header(reader);
  data.read_formats(reader, "ftrace");
  data.read_systems(reader);
  data.kallsyms = reader.bytes(reader.u32());
  data.add_strings(reader.bytes(reader.u32()));
  if (data.version != "0.5" && !reader.at_end()) data.add_task_names(reader.bytes(reader.u64()));
  if (!reader.ok()) return fail("the tracing data is cut short");
  return data;
}

Result<TracingData> TracingData::parse(std::string_view bytes) {
  ByteReader reader(bytes);
  return parse(reader);
}

}  // namespace sonde::tracefs
