// An object of which only the name is known, as text and pprof profiles give it.
#pragma once

#include <set>
#include <string>

#include "sonde/replay/frames.h"
#include "sonde/symbols/object.h"

namespace sonde::importers {

class NamedObject final : public symbols::Object {
 public:
  // Its kind follows from `path`, which may have the prefix of a source file. `problem` is that of its unnamed code.
  static std::shared_ptr<NamedObject> at(std::string_view path, Error problem, std::string build_id = "");
  NamedObject(std::string_view path, symbols::ObjectKind kind, Error problem, std::string build_id);

  bool is_in_kernel(uint64_t address) const;
  // Of a real function.
  replay::FrameKind frame_kind(uint64_t address) const;
  // It keeps the names of source files, since frames outlast what they were read from.
  std::string_view keep(std::string_view file) { return *files_.emplace(file).first; }

 private:
  Error load_symbols(symbols::SymbolIndex& /*index*/) const override { return problem_; }

  Error problem_;
  std::set<std::string> files_;
};

}  // namespace sonde::importers
