// A "print fmt" compiled to a tree. It is a C argument list, so this is a small interpreter of C expressions:
// libtraceevent has one too, but it trusts its input and parses each conversion again for every event.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "c_types.h"
#include "conversion.h"
#include "sonde/tracefs/format.h"

namespace sonde::tracefs {

// Bounds what a made-up format can make of one payload.
constexpr size_t kLongestEventText = size_t{1} << 18;

// The order matters: the compiler tells comparisons, and what it can fold or must leave as text, by ranges.
// clang-format off
enum class Op : uint8_t {
  kConstant, kUnknownName, kField, kElement, kLength, kCast, kNegate, kNot, kComplement, kByteSwap,
  kMultiply, kDivide, kRemainder, kAdd, kSubtract, kShiftLeft, kShiftRight,
  kLess, kLessEqual, kGreater, kGreaterEqual, kEqual, kNotEqual, kAnd, kXor, kOr, kBoth, kEither, kChoice,
  // These give text.
  kLiteral, kFlags, kSymbolic, kHex, kHexString, kArray, kBitmask,
};
// clang-format on

struct Node {
  Op op = Op::kConstant;
  IntegerType type;
  uint32_t a = 0, b = 0, c = 0;  // operands; node 0 is the constant 0
  uint64_t value = 0;            // a constant, or the index of a field, literal or table
  uint16_t height = 0;
};

struct PrintProgram {
  std::vector<Node> nodes{1};
  std::vector<std::string> literals;
  std::vector<ValueNames> tables;
  std::vector<Conversion> conversions;
  std::vector<uint32_t> arguments;  // as many as the conversions consume
};

// Nothing where the text uses what only the kernel can evaluate, such as a call of one of its functions.
std::optional<PrintProgram> compile_print_format(std::string_view text, const EventFormat& format);
uint64_t evaluate(const PrintProgram& program, uint32_t node, const EventFormat& format, std::string_view payload);
void run_print_program(const PrintProgram& program, const EventFormat& format, std::string_view payload,
                       const PrintContext& context, std::string& out);
// trace_printk's event, which holds the address of a format string and its packed arguments.
void print_binary_printk(const EventFormat& format, std::string_view payload, const PrintContext& context,
                         std::string& out);

}  // namespace sonde::tracefs
