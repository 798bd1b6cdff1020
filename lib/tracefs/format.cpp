#include "sonde/tracefs/format.h"

#include <algorithm>

#include "c_types.h"
#include "print_program.h"
#include "sonde/base/bytes.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

std::string_view slice(std::string_view payload, uint64_t offset, uint64_t size) {
  return offset > payload.size() ? std::string_view() : payload.substr(offset, size);
}

bool is_integer_size(uint64_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

// What follows `label` on the first line that starts with it.
std::optional<std::string_view> labelled_line(std::string_view text, std::string_view label) {
  while (!text.empty())
    if (const std::string_view line = take_until(text, '\n'); line.starts_with(label))
      return trim(line.substr(label.size()));
  return std::nullopt;
}

void classify(Field& field, Abi abi) {
  const std::string_view type = field.type;
  const size_t bracket = type.find('[');
  std::string_view base = trim(type.substr(0, bracket));
  if (type.starts_with("__data_loc ") || type.starts_with("__rel_loc ")) {
    field.storage = type.starts_with("__data_loc") ? Field::Storage::kDataLoc : Field::Storage::kRelLoc;
    take_until(base, ' ');
  } else if (bracket != std::string_view::npos || !is_integer_size(field.size)) {
    field.storage = Field::Storage::kArray;
  }
  field.is_pointer = base.find('*') != std::string_view::npos;
  field.is_string = !field.is_number() && (base == "char" || base == "const char");
  if (field.is_number()) {
    field.element_size = field.size;
  } else if (const auto element = integer_type(base, abi.long_size)) {
    field.element_size = element->size;
  } else if (bracket != std::string_view::npos) {
    const auto count = parse_integer<uint32_t>(type.substr(bracket + 1, type.size() - bracket - 2)).value_or(0);
    if (count != 0 && is_integer_size(field.size / count)) field.element_size = field.size / count;
  }
}

// "field:char comm[16];	offset:8;	size:16;	signed:0;"
std::optional<Field> parse_field(std::string_view line, Abi abi) {
  take_until(line, ':');
  std::string_view declaration = trim(take_until(line, ';'));
  std::string_view dimensions;
  if (const size_t bracket = declaration.find('['); bracket != std::string_view::npos && declaration.ends_with(']')) {
    dimensions = declaration.substr(bracket);
    declaration = trim(declaration.substr(0, bracket));
  }
  const size_t name_start = declaration.find_last_of(" *") + 1;
  Field field{.name = std::string(declaration.substr(name_start)),
              .type = std::string(trim(declaration.substr(0, name_start))).append(dimensions),
              .swapped = abi.swapped};
  std::optional<uint32_t> offset, size;
  for (std::string_view part : split(line, ';')) {
    const std::string_view key = trim(take_until(part, ':'));
    const auto value = parse_integer<uint32_t>(trim(part));
    if (key == "offset") offset = value;
    if (key == "size") size = value;
    if (key == "signed") field.is_signed = value == 1U;
  }
  if (!offset || !size || field.name.empty()) return std::nullopt;
  field.offset = *offset;
  field.size = *size;
  classify(field, abi);
  return field;
}

}  // namespace

uint64_t load_number(std::string_view bytes, bool swapped) {
  ByteReader reader(bytes, swapped);
  switch (bytes.size()) {
    case 1:
      return reader.u8();
    case 2:
      return reader.u16();
    case 4:
      return reader.u32();
    case 8:
      return reader.u64();
    default:
      return 0;
  }
}

uint64_t Field::number(std::string_view payload) const {
  if (!is_number()) return element(payload, 0);
  if (uint64_t{offset} + size > payload.size()) return 0;
  return IntegerType{static_cast<uint8_t>(size), is_signed}.convert(load_number(payload.substr(offset, size), swapped));
}

std::string_view Field::bytes(std::string_view payload) const {
  if (storage == Storage::kScalar || storage == Storage::kArray)
    return slice(payload, offset, size != 0 ? size : payload.size());
  // The field holds where the bytes are: from the payload's start, or for __rel_loc from its own end.
  constexpr unsigned kLengthShift = 16;
  const uint64_t location = load_number(slice(payload, offset, sizeof(uint32_t)), swapped);
  const uint64_t base = storage == Storage::kRelLoc ? uint64_t{offset} + sizeof(uint32_t) : 0;
  return slice(payload, base + static_cast<uint16_t>(location), location >> kLengthShift);
}

std::string_view Field::text(std::string_view payload) const { return until_nul(bytes(payload)); }

uint64_t Field::element(std::string_view payload, uint64_t index) const {
  if (index >= element_count(payload)) return 0;
  const uint64_t value = load_number(bytes(payload).substr(index * element_size, element_size), swapped);
  return IntegerType{static_cast<uint8_t>(element_size), is_signed}.convert(value);
}

std::vector<Field> parse_fields(std::string_view text, Abi abi) {
  std::vector<Field> fields;
  while (!text.empty())
    if (const std::string_view line = trim(take_until(text, '\n')); line.starts_with("field"))
      if (auto field = parse_field(line, abi)) fields.push_back(std::move(*field));
  return fields;
}

Result<EventFormat> EventFormat::parse(std::string_view system, std::string_view text, Abi abi) {
  constexpr std::string_view kPrintLabel = "\nprint fmt:";
  const size_t print_start = text.find(kPrintLabel);
  const std::string_view layout = text.substr(0, print_start);
  const auto name = labelled_line(layout, "name:");
  const auto id = parse_integer<uint32_t>(labelled_line(layout, "ID:").value_or(""));
  if (!name || !id) return fail("a tracepoint format in '{}' has no name or no ID", system);
  EventFormat format;
  format.system = system;
  format.name = *name;
  format.id = *id;
  format.abi = abi;
  format.fields = parse_fields(layout, abi);
  while (format.common_count_ < format.fields.size() && format.fields[format.common_count_].name.starts_with("common_"))
    ++format.common_count_;
  if (print_start != std::string_view::npos)
    if (auto program = compile_print_format(text.substr(print_start + kPrintLabel.size()), format))
      format.program_ = std::make_shared<PrintProgram>(std::move(*program));
  return format;
}

const Field* EventFormat::field(std::string_view field_name) const {
  const auto found = std::find_if(fields.rbegin(), fields.rend(), [&](const Field& f) { return f.name == field_name; });
  return found == fields.rend() ? nullptr : &*found;
}

std::span<const ValueNames> EventFormat::value_names() const {
  return program_ ? std::span(program_->tables) : std::span<const ValueNames>();
}

void EventFormat::print(std::string_view payload, const PrintContext& context, std::string& out) const {
  const size_t start = out.size();
  if (system == "ftrace" && name == "bprint")
    print_binary_printk(*this, payload, context, out);
  else if (program_)
    run_print_program(*program_, *this, payload, context, out);
  else
    print_fields(payload, out);
  while (out.size() > start && out.back() == '\n') out.pop_back();
}

void EventFormat::print_fields(std::string_view payload, std::string& out) const {
  const auto print_value = [&out](const Field& field, uint64_t value) {
    if (field.is_pointer)
      out += fmt::format("{:#x}", value);
    else
      out += field.is_signed ? std::to_string(static_cast<int64_t>(value)) : std::to_string(value);
  };
  const size_t start = out.size();
  for (const Field& field : own_fields()) {
    if (out.size() - start > kLongestEventText) return;
    out.append(out.size() == start ? "" : " ").append(field.name).append("=");
    if (field.is_string) {
      out += field.text(payload);
    } else if (field.is_number()) {
      print_value(field, field.number(payload));
    } else {
      out += '{';
      for (size_t i = 0; i < field.element_count(payload); ++i) {
        if (i != 0) out += ',';
        print_value(field, field.element(payload, i));
      }
      out += '}';
    }
  }
}

}  // namespace sonde::tracefs
