// From the kernel's definitions back to functions and lines.
#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"
#include "sonde/probe/listings.h"
#include "spots.h"

namespace sonde::probe {
namespace {

struct ShownPlace {
  std::string point, path;
};

// As it would be written: "function:3@file.c", "function+12", "function%return".
std::string point_at(Image& image, uint64_t address, std::string_view return_mark) {
  const Result<Dwarf*> dwarf = image.dwarf();
  const std::vector<FunctionCopy> copies = dwarf ? copies_at(*dwarf, address) : std::vector<FunctionCopy>();
  const ImageSymbol* const host = image.function_at(address);
  if (!host) return fmt::format("{:#x}{}", address, return_mark);
  const std::string file = copies.empty() ? "" : fmt::format("@{}", base_name(copies.front().file()));
  if (address == host->address) return fmt::format("{}{}{}", symbols::demangle(host->name), return_mark, file);
  for (auto copy = copies.rbegin(); copy != copies.rend(); ++copy) {
    const uint32_t line = address == copy->entry ? copy->line() : line_at(*copy, address);
    if (line == 0 || line < copy->line()) continue;
    const std::string lines_down = line == copy->line() ? "" : fmt::format(":{}", line - copy->line());
    return fmt::format("{}{}@{}", symbols::demangle(copy->symbol()), lines_down, base_name(copy->file()));
  }
  return describe_address(image, address) + file;
}

class PlaceNamer {
 public:
  ShownPlace name(const Definition& definition) {
    const std::string_view return_mark = definition.is_return ? "%return" : "";
    std::string_view place = definition.place;
    ShownPlace shown;
    if (!definition.is_kernel) {
      const size_t colon = place.rfind(':');
      shown.path = place.substr(0, colon);
      place.remove_prefix(colon + 1);
    }
    const std::string_view start = take_until(place, definition.is_kernel ? '+' : '(');
    const std::optional<int64_t> offset = parse_offset(definition.is_kernel ? place : start);
    shown.point = start;
    if (definition.is_kernel && offset.value_or(0) != 0) shown.point += fmt::format("+{}", *offset);
    shown.point += return_mark;
    // The kernel's symbols are slow to read, and mostly the definition has the function's name.
    if (!offset || (definition.is_kernel ? start != "_text" && start != "_stext" : shown.path.empty())) return shown;
    Image* const image = image_at(shown.path);
    if (!image) return shown;
    std::optional<uint64_t> address;
    if (!definition.is_kernel) address = image->file()->elf().address_of_offset(*offset);
    if (const ImageSymbol* text = definition.is_kernel ? image->symbol_named(start) : nullptr)
      address = text->address + *offset;
    if (address) shown.point = point_at(*image, *address, return_mark);
    return shown;
  }

 private:
  // Null where it cannot be read, as once the file is deleted. The place is then shown as it is.
  Image* image_at(const std::string& path) {
    const auto [entry, is_new] = images_.try_emplace(path);
    if (is_new) entry->second = Image::open({path}).value_or(nullptr);
    return entry->second.get();
  }

  std::map<std::string, std::unique_ptr<Image>> images_;
};

}  // namespace

void list_definitions(const std::vector<Definition>& definitions, const Listing& to) {
  PlaceNamer namer;
  JsonWriter json(to.out);
  if (to.json) json.begin_array();
  for (const Definition& definition : definitions) {
    const ShownPlace place = namer.name(definition);
    std::vector<std::string> fields;
    fields.reserve(definition.arguments.size());
    for (std::string_view argument : definition.arguments) fields.emplace_back(take_until(argument, '='));
    if (!to.json) {
      to.out.print("  {:<20} (on {}{}{})\n", printable(definition.name()), printable(place.point),
                   place.path.empty() ? "" : " in " + printable(place.path),
                   fields.empty() ? "" : " with " + printable(join(fields, " ")));
      continue;
    }
    json.begin_object().field("event", definition.name()).field("point", place.point);
    if (!place.path.empty()) json.field("path", place.path);
    json.field("definition", definition.text()).key("arguments").begin_array();
    for (const std::string& field : fields) json.value(field);
    json.end_array().end_object();
  }
  if (!to.json) return;
  json.end_array();
  to.out.write("\n");
}

}  // namespace sonde::probe
