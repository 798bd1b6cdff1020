#include "sonde/symbols/object.h"

#include "sonde/symbols/frame_rules.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {

struct Object::Names {
  SymbolIndex index;
  Error problem;
};

Object::Object(ObjectKind kind, std::string path, std::string name, std::string build_id)
    : kind_(kind), path_(std::move(path)), name_(std::move(name)), build_id_(std::move(build_id)) {}

Object::~Object() = default;

const Object::Names& Object::names() const {
  return *names_.get([this] {
    auto names = std::make_unique<Names>();
    names->problem = load_symbols(names->index);
    names->index.finish();
    return names;
  });
}

const SymbolTable& Object::symbols() const { return names().index; }

const Error& Object::problem() const { return names().problem; }

Error Object::load_symbols(SymbolIndex& /*index*/) const {
  return fail("no mapping in the recording covers these addresses");
}

DebugInfo* Object::debug_info() const {
  const auto open = [this]() -> std::unique_ptr<DebugInfo> {
    const ElfFile* file = debug_file();
    if (!file || !file->lock_libdw().dwarf()) return nullptr;
    return std::make_unique<DebugInfo>(*file);
  };
  return debug_info_.get(open).get();
}

const FrameRules& Object::frame_rules() const {
  return *frame_rules_.get([this] { return std::make_unique<FrameRules>(*this); });
}

}  // namespace sonde::symbols
