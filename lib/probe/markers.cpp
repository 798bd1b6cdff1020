#include "sonde/probe/markers.h"

#include <elf.h>

#include "registers.h"
#include "sonde/base/bytes.h"
#include "sonde/base/text.h"

namespace sonde::probe {
namespace {

// "16", "-8", "name", "16+name", "name+16", "name-8" or nothing.
std::optional<Fetch> parse_displacement(std::string_view text) {
  Fetch fetch{.base = Fetch::Base::kConstant, .reads = {{}}};
  while (!text.empty()) {
    std::string_view term = text.substr(0, text.find_first_of("+-", 1));
    text.remove_prefix(term.size());
    if (const auto number = parse_offset(term)) {
      fetch.advance(*number);
      continue;
    }
    if (term.starts_with('+')) term.remove_prefix(1);
    if (term.empty() || term.starts_with('-') || !fetch.symbol.empty()) return std::nullopt;
    fetch.base = Fetch::Base::kSymbol;
    fetch.symbol = term;
  }
  return fetch;
}

// "$5", "%eax", or "DISPLACEMENT(BASE,INDEX,SCALE)" with any parts left out.
std::optional<Fetch> parse_x86_operand(std::string_view text) {
  if (text.starts_with('$')) {
    const auto number = parse_offset(text.substr(1));
    return number ? std::optional(Fetch::of_constant(*number)) : std::nullopt;
  }
  if (text.starts_with('%')) {
    const auto number = register_number(text, EM_X86_64);
    return number ? std::optional(Fetch::of_register(*number)) : std::nullopt;
  }
  std::optional<Fetch> fetch = parse_displacement(take_until(text, '('));
  if (!fetch || text.empty()) return fetch;
  text = take_until(text, ')');
  const auto base = register_number(take_until(text, ','), EM_X86_64);
  if (fetch->base == Fetch::Base::kSymbol)
    return base == program_counter(EM_X86_64) && text.empty() ? fetch : std::nullopt;
  if (!base || base == program_counter(EM_X86_64)) return std::nullopt;
  fetch->base = Fetch::Base::kRegister;
  fetch->number = *base;
  if (text.empty()) return fetch;
  const auto index = register_number(take_until(text, ','), EM_X86_64);
  const std::optional<uint8_t> scale = text.empty() ? 1 : parse_integer<uint8_t>(text);
  if (!index || !scale) return std::nullopt;
  fetch->index = *index;
  fetch->scale = *scale;
  return fetch;
}

// "5", "x1", "[sp]" or "[sp, 16]".
std::optional<Fetch> parse_arm_operand(std::string_view text) {
  if (const auto number = parse_offset(text)) return Fetch::of_constant(*number);
  if (text == "xzr" || text == "wzr") return Fetch::of_constant(0);
  if (const auto number = register_number(text, EM_AARCH64)) return Fetch::of_register(*number);
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  text = text.substr(1, text.size() - 2);
  const auto base = register_number(take_until(text, ','), EM_AARCH64);
  text = trim(text);
  const std::optional<int64_t> offset = text.empty() ? 0 : parse_offset(text.substr(text.starts_with('#') ? 1 : 0));
  return base && offset ? std::optional(Fetch::at_register(*base, *offset)) : std::nullopt;
}

// "[SIZE@]OPERAND", where the size is negative for a signed value and ends in 'f' for floating point.
Fetch parse_marker_argument(std::string_view text, uint16_t machine) {
  std::string_view size = text.find('@') == std::string_view::npos ? "8" : take_until(text, '@');
  FetchType type{FetchType::Kind::kUnsigned};
  if (size.starts_with('-')) {
    type.kind = FetchType::Kind::kSigned;
    size.remove_prefix(1);
  }
  if (size.ends_with('f')) {
    type.kind = FetchType::Kind::kHex;
    size.remove_suffix(1);
  }
  std::optional<Fetch> fetch;
  if (machine == EM_X86_64) fetch = parse_x86_operand(text);
  if (machine == EM_AARCH64) fetch = parse_arm_operand(text);
  if (size != "1" && size != "2" && size != "4" && size != "8") return {};
  type.size = size.front() - '0';
  if (!fetch) fetch.emplace();
  fetch->type = type;
  return std::move(*fetch);
}

}  // namespace

std::vector<Marker> parse_marker_notes(std::string_view notes, bool is_64_bit, bool swapped, uint64_t base) {
  constexpr uint32_t kMarkerNote = 3;
  std::vector<Marker> markers;
  for (ByteReader reader(notes, swapped); !reader.at_end();) {
    const uint32_t owner_size = reader.u32();
    const uint32_t body_size = reader.u32();
    const uint32_t type = reader.u32();
    const std::string_view owner = until_nul(reader.bytes(align_up(owner_size, sizeof(uint32_t))));
    ByteReader body(reader.bytes(align_up(body_size, sizeof(uint32_t))), swapped);
    if (owner != "stapsdt" || type != kMarkerNote) continue;
    const auto address = [&] { return is_64_bit ? body.u64() : body.u32(); };
    Marker marker{.address = address()};
    const uint64_t noted_base = address();
    marker.semaphore = address();
    marker.provider = body.c_string();
    marker.name = body.c_string();
    marker.arguments = body.c_string();
    const uint64_t moved_by = base && noted_base ? base - noted_base : 0;
    marker.address += moved_by;
    if (marker.semaphore) marker.semaphore += moved_by;
    if (body.ok()) markers.push_back(std::move(marker));
  }
  return markers;
}

std::vector<Marker> markers_of(const symbols::ElfFile& file) {
  const symbols::ElfFile::Section* base = file.find_section(".stapsdt.base");
  return parse_marker_notes(file.section(".note.stapsdt"), file.is_64_bit(), file.swapped(), base ? base->address : 0);
}

std::vector<Fetch> parse_marker_arguments(std::string_view text, uint16_t machine) {
  std::vector<Fetch> arguments;
  std::string operand;
  for (const std::string_view word : split(text, ' ')) {
    operand += word;
    if (!operand.ends_with(',')) arguments.push_back(parse_marker_argument(std::exchange(operand, ""), machine));
  }
  return arguments;
}

}  // namespace sonde::probe
