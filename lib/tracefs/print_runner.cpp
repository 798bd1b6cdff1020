#include <algorithm>
#include <climits>

#include "print_program.h"
#include "sonde/base/bytes.h"

namespace sonde::tracefs {
namespace {

constexpr unsigned kWordBits = 64;

// Whatever would trap in C gives a number here, since formats come from files.
uint64_t divide(const Node& node, uint64_t a, uint64_t b) {
  a = node.type.convert(a);
  b = node.type.convert(b);
  const bool quotient = node.op == Op::kDivide;
  if (b == 0) return 0;
  if (!node.type.is_signed) return quotient ? a / b : a % b;
  if (b == UINT64_MAX) return quotient ? -a : 0;
  const auto x = static_cast<int64_t>(a), y = static_cast<int64_t>(b);
  return quotient ? x / y : x % y;
}

uint64_t shift_right(const Node& node, uint64_t value, uint64_t count) {
  if (count >= kWordBits) return 0;
  return node.type.is_signed ? static_cast<int64_t>(value) >> count : value >> count;
}

uint64_t apply_operator(const Node& node, uint64_t a, uint64_t b) {
  const auto less = [&](uint64_t x, uint64_t y) {
    return node.value ? static_cast<int64_t>(x) < static_cast<int64_t>(y) : x < y;
  };
  // clang-format off
  switch (node.op) {
    case Op::kCast: return a;
    case Op::kNegate: return -a;
    case Op::kNot: return !a;
    case Op::kComplement: return ~a;
    case Op::kByteSwap: return byte_swap(a) >> (kWordBits - CHAR_BIT * node.type.size);
    case Op::kMultiply: return a * b;
    case Op::kDivide: case Op::kRemainder: return divide(node, a, b);
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kShiftLeft: return b < kWordBits ? a << b : 0;
    case Op::kShiftRight: return shift_right(node, a, b);
    case Op::kLess: return less(a, b);
    case Op::kLessEqual: return !less(b, a);
    case Op::kGreater: return less(b, a);
    case Op::kGreaterEqual: return !less(a, b);
    case Op::kEqual: return a == b;
    case Op::kNotEqual: return a != b;
    case Op::kAnd: return a & b;
    case Op::kXor: return a ^ b;
    case Op::kOr: return a | b;
    case Op::kBoth: return a && b;
    case Op::kEither: return a || b;
    default: return 0;
  }
  // clang-format on
}

void append_flags(const ValueNames& table, uint64_t value, std::string& out) {
  std::string_view delimiter;
  for (const auto& [mask, name] : table.names) {
    if (mask == 0 || (value & mask) != mask) continue;
    out.append(delimiter).append(name);
    delimiter = table.delimiter;
    value &= ~mask;
  }
  if (value != 0) out.append(delimiter).append(fmt::format("{:#x}", value));
}

void append_kernel_string(uint64_t address, const PrintContext& context, std::string& out) {
  if (context.strings)
    if (const auto found = context.strings->find(address); found != context.strings->end()) {
      out += found->second;
      return;
    }
  out += address == 0 ? "(null)" : fmt::format("{:x}", address);
}

int amount_from(uint64_t argument) { return std::clamp(static_cast<int>(argument), 0, Conversion::kWidest); }

struct PrintRun {
  const PrintProgram& program;
  const EventFormat& format;
  std::string_view payload;
  const PrintContext& context;
  std::string& out;

  uint64_t number(uint32_t index) const { return evaluate(program, index, format, payload); }

  std::string_view bytes(uint32_t index) const {
    const Node& node = program.nodes[index];
    if (node.op == Op::kChoice) return bytes(number(node.a) ? node.b : node.c);
    return node.op == Op::kField ? format.fields[node.value].bytes(payload) : std::string_view();
  }

  void symbolic(const Node& node) const {
    // The kernel passes both sides as unsigned long.
    const uint64_t value = number(node.a);
    for (const auto& [key, name] : program.tables[node.value].names) {
      if (key != value) continue;
      out += name;
      return;
    }
    out += fmt::format("{:#x}", IntegerType{program.nodes[node.a].type.size, false}.convert(value));
  }

  void array(const Node& node) const {
    ByteReader reader(bytes(node.a));
    const uint64_t count = number(node.b), size = std::max<uint64_t>(number(node.c), 1);
    out += '{';
    for (uint64_t i = 0; i < count && reader.remaining() >= size; ++i)
      out += fmt::format("{}{:#x}", i ? "," : "", load_number(reader.bytes(size), format.abi.swapped));
    out += '}';
  }

  void text(uint32_t index) const {
    const Node& node = program.nodes[index];
    switch (node.op) {
      case Op::kLiteral:
        out += program.literals[node.value];
        break;
      case Op::kChoice:
        text(number(node.a) ? node.b : node.c);
        break;
      case Op::kFlags:
        append_flags(program.tables[node.value], number(node.a), out);
        break;
      case Op::kSymbolic:
        symbolic(node);
        break;
      case Op::kHex:
      case Op::kHexString:
        append_hex_bytes(bytes(node.a).substr(0, number(node.b)), node.op == Op::kHex ? " " : "", out);
        break;
      case Op::kArray:
        array(node);
        break;
      case Op::kBitmask:
        append_bitmask(bytes(node.a), out);
        break;
      default:
        if (node.op == Op::kField && !format.fields[node.value].is_number())
          out += format.fields[node.value].text(payload);
        else
          append_kernel_string(number(index), context, out);
    }
  }

  void all() const {
    const size_t limit = out.size() + kLongestEventText;
    size_t used = 0;
    const auto next_argument = [&] {
      ++used;
      return program.arguments[used - 1];
    };
    const auto amount = [&](int given) {
      return given == Conversion::kFromArgument ? amount_from(number(next_argument())) : given;
    };
    for (const Conversion& conversion : program.conversions) {
      out += conversion.literal;
      if (conversion.type == 0 || out.size() > limit) return;
      const Layout layout{amount(conversion.width), amount(conversion.precision)};
      const size_t start = out.size();
      const uint32_t index = next_argument();
      if (conversion.type == 's') {
        text(index);
        lay_out_text(conversion, layout, start, out);
      } else if (conversion.takes_bytes() && !bytes(index).empty()) {
        const bool counted = conversion.pointer_kind[0] == 'h' && layout.width >= 0;
        append_pointed_to(conversion, counted ? bytes(index).substr(0, layout.width) : bytes(index), format.abi, out);
      } else {
        append_number(conversion, layout, number(index), context, out);
      }
    }
  }
};

}  // namespace

uint64_t evaluate(const PrintProgram& program, uint32_t index, const EventFormat& format, std::string_view payload) {
  const Node& node = program.nodes[index];
  const auto operand = [&](uint32_t other) { return evaluate(program, other, format, payload); };
  switch (node.op) {
    case Op::kConstant:
      return node.value;
    case Op::kField:
      return format.fields[node.value].number(payload);
    case Op::kElement:
      return format.fields[node.value].element(payload, operand(node.a));
    case Op::kLength:
      return format.fields[node.value].bytes(payload).size();
    case Op::kChoice:
      return node.type.convert(operand(operand(node.a) ? node.b : node.c));
    default:
      return node.type.convert(apply_operator(node, operand(node.a), operand(node.b)));
  }
}

void run_print_program(const PrintProgram& program, const EventFormat& format, std::string_view payload,
                       const PrintContext& context, std::string& out) {
  PrintRun{program, format, payload, context, out}.all();
}

void print_binary_printk(const EventFormat& format, std::string_view payload, const PrintContext& context,
                         std::string& out) {
  const Field *ip = format.field("ip"), *address = format.field("fmt"), *buffer = format.field("buf");
  if (!ip || !address || !buffer || !context.strings || !context.strings->contains(address->number(payload))) {
    format.print_fields(payload, out);
    return;
  }
  append_number({.type = 'p', .pointer_kind = "s", .size = sizeof(uint64_t)},
                {Conversion::kAbsent, Conversion::kAbsent}, ip->number(payload), context, out);
  out += ": ";
  const std::string_view packed = payload.substr(std::min<size_t>(buffer->offset, payload.size()));
  ByteReader reader(packed);
  const auto next = [&](size_t size) {
    const size_t used = packed.size() - reader.remaining();
    reader.skip(align_up(used, std::min<size_t>(size, sizeof(uint32_t))) - used);
    return load_number(reader.bytes(size), format.abi.swapped);
  };
  const auto amount = [&](int given) {
    return given == Conversion::kFromArgument ? amount_from(next(sizeof(int32_t))) : given;
  };
  for (const Conversion& conversion :
       parse_conversions(context.strings->at(address->number(payload)), format.abi.long_size)) {
    out += conversion.literal;
    if (conversion.type == 0 || !reader.ok()) return;
    const Layout layout{amount(conversion.width), amount(conversion.precision)};
    // Whatever a pointer leads to was turned into text when it was recorded.
    if (conversion.type == 's' || conversion.pointer_kind.find_first_not_of("SsFfxKe") == 0) {
      const size_t start = out.size();
      out += reader.c_string();
      if (conversion.type == 's') lay_out_text(conversion, layout, start, out);
    } else {
      append_number(conversion, layout, next(conversion.type == 'c' ? 1 : conversion.size), context, out);
    }
  }
}

}  // namespace sonde::tracefs
