// Finds PLT stubs by their instructions, which works for every linker's layout, where counting entries would not.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sonde::symbols {

struct PltStub {
  enum class Kind {
    kJump,  // `target` is the slot of the global offset table that it jumps through
    kLazy,  // it only has the function bound: `target` is the number of a relocation in .rela.plt
  };

  uint64_t address, size;
  Kind kind;
  uint64_t target;
};

// By address. `code` is loaded at `start`. The PLT's header may be among them, but no relocation names its slot.
std::vector<PltStub> find_plt_stubs(uint16_t machine, uint64_t start, std::string_view code);

}  // namespace sonde::symbols
