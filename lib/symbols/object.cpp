#include "sonde/symbols/object.h"

#include "dwarf_info.h"
#include "guarded_answers.h"
#include "sonde/symbols/frame_rules.h"
#include "sonde/symbols/function_bounds.h"
#include "sonde/symbols/go_table.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {

struct Object::Names {
  explicit Names(const Object& object) : guarded(object, index) {}

  SymbolIndex index;
  GuardedSymbols guarded;
  Error problem;
  Error overwritten{"the file was overwritten while it was being sampled",
                    "replace a program with mv or install, which leave the old file whole"};
};

Object::Object(ObjectKind kind, std::string path, std::string name, std::string build_id)
    : kind_(kind), path_(std::move(path)), name_(std::move(name)), build_id_(std::move(build_id)) {}

Object::~Object() = default;

const Object::Names& Object::names() const {
  return *names_.get([this] {
    auto names = std::make_unique<Names>(*this);
    names->problem = load_symbols(names->index);
    names->index.finish();
    return names;
  });
}

bool Object::needs_guard() const { return kind_ == ObjectKind::kFile && ChangeTolerance::is_in_force(); }

const SymbolTable& Object::symbols() const {
  if (needs_guard()) return names().guarded;
  return names().index;
}

const Error& Object::problem() const { return needs_guard() && has_changed() ? names().overwritten : names().problem; }

Error Object::load_symbols(SymbolIndex& /*index*/) const {
  return fail("no mapping in the recording covers these addresses");
}

std::unique_ptr<DebugInfo> Object::load_debug_info() const {
  const ElfFile* file = debug_file();
  return file ? read_dwarf(*file, {search_options(), path(), file->path()}) : nullptr;
}

SearchOptions Object::search_options() const { return {}; }

DebugInfo* Object::debug_info() const {
  const auto load = [this] { return load_debug_info(); };
  DebugInfo* const info = debug_info_.get([&] { return go_table() ? go_debug_info(*go_table(), load) : load(); }).get();
  if (!info || !needs_guard()) return info;
  return guarded_debug_info_.get([&] { return std::make_unique<GuardedDebugInfo>(*this, *info); }).get();
}

const DebugInfo* Object::debug_info_in_use() const {
  const std::unique_ptr<DebugInfo>* loaded = debug_info_.if_made();
  return loaded ? loaded->get() : nullptr;
}

const FunctionBounds* Object::function_bounds() const {
  return function_bounds_.get([this] { return elf() ? std::make_unique<FunctionBounds>(*elf()) : nullptr; }).get();
}

const GoTable* Object::go_table() const {
  return go_table_.get([this] { return elf() ? GoTable::of(*elf()) : nullptr; }).get();
}

MachineCode Object::code_of(const Symbol& symbol) const {
  if (!elf()) return {};
  return {std::string(elf()->bytes_at(symbol.address, symbol.size)), symbol.address, elf()->machine()};
}

const FrameRules& Object::frame_rules() const {
  return *frame_rules_.get([this] { return std::make_unique<FrameRules>(*this); });
}

}  // namespace sonde::symbols
