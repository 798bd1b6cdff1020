// Machine code as text, through Capstone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde::annotate {

struct Instruction {
  uint64_t address;
  std::string_view bytes;
  std::string mnemonic, operands;  // the mnemonic is empty where Capstone does not know the instruction
  std::optional<uint64_t> target;  // of a direct jump or call; it is then not among the operands
};

// `machine` is ELF's e_machine. The instructions cover all of `code`, in order.
Result<std::vector<Instruction>> disassemble(uint16_t machine, std::string_view code, uint64_t address,
                                             bool intel_syntax);

}  // namespace sonde::annotate
