#include "sonde/symbols/object.h"

namespace sonde::symbols {

const SymbolTable& Object::symbols() {
  if (!symbols_) {
    load_symbols(symbols_.emplace());
    symbols_->finish();
  }
  return *symbols_;
}

DebugInfo* Object::debug_info() {
  if (!debug_info_) {
    ElfFile* file = debug_file();
    Dwarf* dwarf = file ? file->dwarf() : nullptr;
    debug_info_ = dwarf ? std::make_unique<DebugInfo>(dwarf) : nullptr;
  }
  return debug_info_->get();
}

}  // namespace sonde::symbols
