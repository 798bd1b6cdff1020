// Symbols from the text of kallsyms.
#include "sonde/base/kallsyms.h"

#include "sonde/base/text.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {
namespace {

// Code, weak symbols and variables, by nm's letters.
bool is_wanted_type(char type) {
  switch (type) {
    case 't':
    case 'T':
    case 'w':
    case 'W':
    case 'd':
    case 'D':
    case 'b':
    case 'B':
      return true;
    default:
      return false;
  }
}

Symbol::Binding binding_of_type(char type) {
  if (type == 'W') return Symbol::Binding::kWeak;
  return type >= 'a' ? Symbol::Binding::kLocal : Symbol::Binding::kGlobal;
}

size_t start_of_line(std::string_view text, size_t inside) {
  const size_t newline = text.rfind('\n', inside);
  return newline == std::string_view::npos ? 0 : newline + 1;
}

}  // namespace

void add_kallsyms(std::string_view text, std::string_view module, SymbolIndex& index) {
  text = text.substr(0, UINT32_MAX);
  // The reference is where the name starts.
  const SymbolIndex::SourceId source = index.add_source([text](uint32_t name_offset) {
    std::string_view rest = text.substr(start_of_line(text, name_offset));
    const std::optional<KallsymsEntry> entry = parse_kallsyms_line(take_until(rest, '\n'));
    return entry ? Symbol{entry->address, 0, entry->name, binding_of_type(entry->type)} : Symbol{};
  });
  // Room that stays unused is never touched, and costs nothing.
  constexpr size_t kShortLine = 32;
  index.reserve(text.size() / kShortLine);
  for_each_kallsyms_entry(text, module, [&](const KallsymsEntry& entry) {
    if (is_wanted_type(entry.type)) index.add(entry.address, source, entry.name.data() - text.data());
  });
}

std::map<std::string_view, std::string_view> kallsyms_by_module(std::string_view text) {
  std::map<std::string_view, std::string_view> modules;
  const size_t first_bracket = text.find('[');
  if (first_bracket == std::string_view::npos) return modules;
  std::string_view rest = text.substr(start_of_line(text, first_bracket));
  while (!rest.empty()) {
    const std::string_view line = take_until(rest, '\n');
    const std::optional<KallsymsEntry> entry = parse_kallsyms_line(line);
    if (!entry || entry->module.empty()) continue;
    std::string_view& lines = modules.try_emplace(entry->module, line).first->second;
    lines = std::string_view(lines.begin(), line.end());
  }
  return modules;
}

}  // namespace sonde::symbols
