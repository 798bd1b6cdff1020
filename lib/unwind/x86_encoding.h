// The parts of an x86-64 instruction, whatever it does: legacy, VEX, XOP and EVEX encodings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::unwind {

struct X86Encoding {
  enum class Map : uint8_t { kOneByte, kTwoByte, kOther };  // all vector encodings are kOther
  static constexpr uint8_t kNoBase = 255;

  uint8_t size = 0;
  Map map = Map::kOneByte;
  uint8_t opcode = 0;
  bool wide = false;       // 64-bit operands
  bool repeats = false;    // has the prefix F3
  uint8_t in_opcode = 0;   // the register in the opcode's low bits
  uint8_t reg = 0;         // ModRM's register, in the machine's numbering
  uint8_t extension = 0;   // the same field, where it extends the opcode
  bool is_direct = false;  // the other operand is the register `base`, not memory
  bool is_rip_relative = false;
  uint8_t base = kNoBase;  // of a memory operand that is only a register and a displacement
  int32_t displacement = 0;
  int64_t immediate = 0;
};

std::optional<X86Encoding> read_x86_encoding(std::string_view bytes);

}  // namespace sonde::unwind
