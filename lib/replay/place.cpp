#include "sonde/replay/place.h"

#include "sonde/symbols/function_bounds.h"

namespace sonde::replay {

Code code_at(const Place& place) {
  const symbols::SymbolTable& table = place.object->symbols();
  const std::optional<uint64_t> address = place.object->address_of(place.offset);
  if (!address) return {place.offset, nullptr};
  return {*address, table.find(*address)};
}

uint64_t start_of_unnamed_function(const Place& place, const Code& code) {
  const symbols::FunctionBounds* bounds = place.object->function_bounds();
  // A call that never returns may be the last instruction.
  const auto function = bounds ? bounds->around(code.address - place.after_call) : std::nullopt;
  return function ? place.offset - (code.address - function->start) : place.offset;
}

std::string display_name(std::string_view name, bool demangle) {
  return demangle ? symbols::demangle(name) : std::string(name);
}

std::string function_name(const symbols::Symbol* symbol, uint64_t offset, bool demangle) {
  return symbol ? display_name(symbol->name, demangle) : fmt::format("{:#x}", offset);
}

symbols::SourceLocation line_at(symbols::Object& object, uint64_t address) {
  auto* debug_info = object.debug_info();
  return debug_info ? debug_info->location(address) : symbols::SourceLocation{};
}

std::vector<CallLevel> inlined_levels(symbols::Object& object, uint64_t address) {
  auto* debug_info = object.debug_info();
  if (!debug_info) return {};
  const std::vector<symbols::InlinedCall> calls = debug_info->inlined_calls(address);
  if (calls.empty()) return {};
  std::vector<CallLevel> levels;
  symbols::SourceLocation where = debug_info->location(address);
  for (const symbols::InlinedCall& call : calls) {
    levels.push_back({true, call.function, where});
    where = call.call_site;
  }
  levels.push_back({false, {}, where});
  return levels;
}

}  // namespace sonde::replay
