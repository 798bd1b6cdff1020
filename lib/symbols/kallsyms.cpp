#include "sonde/base/text.h"
#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {

void add_kallsyms(std::string_view text, std::string_view module, SymbolTable& table) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');  // "ADDRESS TYPE NAME[\t[MODULE]]"
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (module.empty() ? line.ends_with(']') : !line.ends_with(module)) continue;
    const auto address = parse_integer<uint64_t>(take_until(line, ' '), 16);
    // Readers without the privilege see every address as 0.
    if (!address || *address == 0 || line.size() < 3) continue;
    const char type = static_cast<char>(line[0] | 0x20);
    std::string_view name = line.substr(2);
    if (!module.empty()) name = trim(name.substr(0, name.rfind('[')));
    if ((type != 't' && type != 'w' && type != 'd' && type != 'b') || name.starts_with('$')) continue;
    table.add({*address, 0, name,
               line[0] == 'W'    ? Symbol::Binding::kWeak
               : line[0] == type ? Symbol::Binding::kLocal
                                 : Symbol::Binding::kGlobal});
  }
}

}  // namespace sonde::symbols
