// Reduces an object's call-frame information to small rules. Only the first sight of an address reaches libdw.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "sonde/symbols/object.h"
#include "sonde/unwind/unwinder.h"

struct Dwarf_CFI_s;

namespace sonde::unwind {

class ObjectRules {
 public:
  ObjectRules(symbols::Object& object, Arch arch);

  Rule rule_at_offset(uint64_t offset);

 private:
  Rule work_out(uint64_t offset);
  Dwarf_CFI_s* debug_frame();

  symbols::Object& object_;
  Arch arch_;
  std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> eh_frame_;
  absl::flat_hash_map<uint64_t, Rule> rules_;
};

}  // namespace sonde::unwind
