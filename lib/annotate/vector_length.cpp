// The parts are: prefix, opcode, operand byte (ModR/M), perhaps an index byte (SIB), displacement, perhaps an
// immediate.
#include "vector_length.h"

#include <cstdint>

namespace sonde::annotate {
namespace {

// Opcode maps, by the escape bytes that they stand for.
constexpr unsigned kMap0F = 1, kMap0F3A = 3;

struct VectorPrefix {
  size_t length;
  unsigned map;
};

std::optional<VectorPrefix> vector_prefix(unsigned first, unsigned second) {
  constexpr unsigned kEvex = 0x62, kLongVex = 0xc4, kShortVex = 0xc5;
  constexpr unsigned kEvexMapBits = 0x07, kVexMapBits = 0x1f;
  switch (first) {
    case kEvex:
      return VectorPrefix{4, second & kEvexMapBits};
    case kLongVex:
      return VectorPrefix{3, second & kVexMapBits};
    case kShortVex:
      return VectorPrefix{2, kMap0F};
    default:
      return std::nullopt;
  }
}

// Of the operand byte, the index byte and the displacement.
size_t operand_length(unsigned operand_byte, unsigned next_byte) {
  constexpr int kModeShift = 6;
  constexpr unsigned kNoDisplacement = 0, kByteDisplacement = 1, kRegister = 3;  // modes
  constexpr unsigned kBaseBits = 7, kIndexFollows = 4, kNoBase = 5;
  const unsigned mode = operand_byte >> kModeShift;
  if (mode == kRegister) return 1;
  const bool indexed = (operand_byte & kBaseBits) == kIndexFollows;
  const size_t length = indexed ? 2 : 1;
  const unsigned base = (indexed ? next_byte : operand_byte) & kBaseBits;
  if (mode == kByteDisplacement) return length + sizeof(int8_t);
  if (mode == kNoDisplacement && base != kNoBase) return length;
  return length + sizeof(int32_t);
}

bool has_immediate(unsigned map, unsigned opcode) {
  constexpr unsigned kShuffleWords = 0x70, kLastShift = 0x73, kCompare = 0xc2, kInsertWord = 0xc4,
                     kShuffleFloats = 0xc6;
  if (map != kMap0F) return map == kMap0F3A;
  return (opcode >= kShuffleWords && opcode <= kLastShift) || opcode == kCompare ||
         (opcode >= kInsertWord && opcode <= kShuffleFloats);
}

}  // namespace

std::optional<size_t> vector_instruction_length(std::string_view code) {
  const auto byte = [&](size_t at) -> unsigned { return at < code.size() ? static_cast<uint8_t>(code[at]) : 0; };
  const std::optional<VectorPrefix> prefix = vector_prefix(byte(0), byte(1));
  if (!prefix) return std::nullopt;
  const size_t operand_at = prefix->length + 1;
  const size_t immediate = has_immediate(prefix->map, byte(prefix->length)) ? 1 : 0;
  return operand_at + operand_length(byte(operand_at), byte(operand_at + 1)) + immediate;
}

}  // namespace sonde::annotate
