#include <algorithm>
#include <cctype>

#include "print_program.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

struct BinaryOperator {
  std::string_view token;
  int precedence;
  Op op;
};
constexpr BinaryOperator kBinaryOperators[] = {
    {"*", 10, Op::kMultiply},  {"/", 10, Op::kDivide},    {"%", 10, Op::kRemainder},    {"+", 9, Op::kAdd},
    {"-", 9, Op::kSubtract},   {"<<", 8, Op::kShiftLeft}, {">>", 8, Op::kShiftRight},   {"<", 7, Op::kLess},
    {"<=", 7, Op::kLessEqual}, {">", 7, Op::kGreater},    {">=", 7, Op::kGreaterEqual}, {"==", 6, Op::kEqual},
    {"!=", 6, Op::kNotEqual},  {"&", 5, Op::kAnd},        {"^", 4, Op::kXor},           {"|", 3, Op::kOr},
    {"&&", 2, Op::kBoth},      {"||", 1, Op::kEither}};

bool is_word_character(char c) { return std::isalnum(static_cast<uint8_t>(c)) || c == '_'; }
bool is_identifier(std::string_view token) {
  return !token.empty() && is_word_character(token[0]) && !std::isdigit(static_cast<uint8_t>(token[0]));
}

size_t token_length(std::string_view text) {
  if (is_word_character(text[0])) return std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin();
  if (text[0] == '"' || text[0] == '\'') {
    size_t end = 1;
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  for (const std::string_view pair : {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"})
    if (text.starts_with(pair)) return 2;
  return 1;
}

int base_of_literal(std::string_view digits) {
  if (digits.starts_with("0x") || digits.starts_with("0X")) return 16;
  return digits.starts_with('0') ? 8 : 10;
}

// Of __builtin_bswap32, __fswab16 and the like.
uint8_t swapped_size(std::string_view function) {
  if (function.ends_with("16")) return sizeof(uint16_t);
  if (function.ends_with("32")) return sizeof(uint32_t);
  return sizeof(uint64_t);
}

// Recursive descent, with precedence climbing for the binary operators. Each function returns the index of the node
// that it added, and constants are folded as nodes are added.
// After a failure every token reads as the end, so the recursion unwinds without checks at each step.
class PrintCompiler {
 public:
  PrintCompiler(std::string_view text, const EventFormat& format) : format_(format) {
    for (text = trim(text); !text.empty(); text = trim(text.substr(tokens_.back().size())))
      tokens_.push_back(text.substr(0, token_length(text)));
  }

  std::optional<PrintProgram> compile() {
    program_.conversions = parse_conversions(string_literal(), format_.abi.long_size);
    while (accept(",")) program_.arguments.push_back(expression());
    size_t needed = 0;
    for (const Conversion& conversion : program_.conversions) {
      if (conversion.type == 0) continue;
      if (std::string_view("diuxXocsp").find(conversion.type) == std::string_view::npos) give_up();
      ++needed;
      if (conversion.width == Conversion::kFromArgument) ++needed;
      if (conversion.precision == Conversion::kFromArgument) ++needed;
    }
    if (failed_ || next_ != tokens_.size() || program_.arguments.size() < needed) return std::nullopt;
    return std::move(program_);
  }

 private:
  static constexpr int kDeepest = 200;

  std::string_view peek(size_t ahead = 0) const {
    return failed_ || next_ + ahead >= tokens_.size() ? std::string_view() : tokens_[next_ + ahead];
  }
  std::string_view take() {
    const std::string_view token = peek();
    if (token.empty())
      give_up();
    else
      ++next_;
    return token;
  }
  bool accept(std::string_view token) {
    if (peek() != token) return false;
    ++next_;
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) give_up();
  }
  uint32_t give_up() {
    failed_ = true;
    return 0;
  }

  const Node& node(uint32_t index) const { return program_.nodes[index]; }
  IntegerType unsigned_long() const { return {format_.abi.long_size, false}; }
  static IntegerType promoted(IntegerType type) { return type.size < sizeof(int32_t) ? IntegerType{} : type; }
  IntegerType common_type(uint32_t left, uint32_t right) const {
    const IntegerType a = promoted(node(left).type), b = promoted(node(right).type);
    if (a.size == b.size) return {a.size, a.is_signed && b.is_signed};
    return a.size > b.size ? a : b;
  }

  uint32_t add(Node added) {
    added.height = 1 + std::max({node(added.a).height, node(added.b).height, node(added.c).height});
    if (added.height > kDeepest) return give_up();
    program_.nodes.push_back(added);
    const auto index = static_cast<uint32_t>(program_.nodes.size() - 1);
    const auto constant = [&](uint32_t operand) { return node(operand).op == Op::kConstant; };
    if (added.op >= Op::kCast && added.op <= Op::kChoice && constant(added.a) && constant(added.b) && constant(added.c))
      program_.nodes.back() = {.type = added.type, .value = evaluate(program_, index, format_, {})};
    return index;
  }

  std::string string_literal() {
    std::string text;
    do {
      const std::string_view token = take();
      if (token.size() < 2 || token[0] != '"') {
        give_up();
        return "";
      }
      text += unescape_c_string(token.substr(1, token.size() - 2));
    } while (peek().starts_with('"'));
    return text;
  }

  uint32_t expression() {
    ++depth_;
    if (depth_ > kDeepest) give_up();
    uint32_t result = binary(1);
    if (accept("?")) {
      const uint32_t yes = peek() == ":" ? give_up() : expression();
      expect(":");
      const uint32_t no = expression();
      result = add({Op::kChoice, common_type(yes, no), result, yes, no});
    }
    --depth_;
    return result;
  }

  uint32_t binary(int weakest) {
    for (uint32_t left = unary();;) {
      const auto* found = std::find_if(std::begin(kBinaryOperators), std::end(kBinaryOperators),
                                       [&](const BinaryOperator& o) { return o.token == peek(); });
      if (found == std::end(kBinaryOperators) || found->precedence < weakest) return left;
      take();
      const uint32_t right = binary(found->precedence + 1);
      const Op op = found->op;
      IntegerType type =
          op == Op::kShiftLeft || op == Op::kShiftRight ? promoted(node(left).type) : common_type(left, right);
      const uint64_t compares_signed = type.is_signed;
      if ((op >= Op::kLess && op <= Op::kNotEqual) || op >= Op::kBoth) {
        left = add({op, {}, add({Op::kCast, type, left}), add({Op::kCast, type, right}), 0, compares_signed});
      } else {
        left = add({op, type, left, right});
      }
    }
  }

  uint32_t unary() {
    ++depth_;
    if (depth_ > kDeepest) give_up();
    const uint32_t result = prefixed();
    --depth_;
    return result;
  }

  uint32_t prefixed() {
    if (accept("+") || accept("&")) return unary();
    if (accept("!")) return add({Op::kNot, {}, unary()});
    if (peek() == "-" || peek() == "~") {
      const Op op = take() == "-" ? Op::kNegate : Op::kComplement;
      const uint32_t operand = unary();
      return add({op, promoted(node(operand).type), operand});
    }
    if (accept("sizeof")) return size_of();
    if (const auto name = cast_type()) return cast(*name, unary());
    uint32_t result = primary();
    while (accept("[")) {
      const uint32_t index = expression();
      expect("]");
      if (node(result).op != Op::kField) return give_up();
      const Field& field = format_.fields[node(result).value];
      const IntegerType type{static_cast<uint8_t>(field.element_size), field.is_signed};
      result = add({Op::kElement, type, index, 0, 0, node(result).value});
    }
    return result;
  }

  // Consumes "(unsigned long)" and the like. A lone unknown name is a type only where an operand follows it.
  std::optional<std::string> cast_type() {
    if (peek() != "(" || !is_identifier(peek(1)) || peek(1) == "REC") return std::nullopt;
    std::string name;
    size_t end = 1;
    for (; is_identifier(peek(end)) || peek(end) == "*"; ++end) name.append(peek(end)).append(" ");
    if (peek(end) != ")") return std::nullopt;
    const std::string_view after = peek(end + 1);
    const bool operand_follows = !after.empty() && (is_word_character(after[0]) || after == "(" || after == "~");
    if (!operand_follows && !integer_type(name, format_.abi.long_size)) return std::nullopt;
    next_ += end + 1;
    return name;
  }

  uint32_t cast(std::string_view name, uint32_t operand) {
    const auto type = integer_type(name, format_.abi.long_size);
    const Node& from = node(operand);
    const bool is_array = from.op == Op::kField && !format_.fields[from.value].is_number();
    if (is_array && peek() == ")" && peek(1) == "[") return give_up();  // indexed as another type
    return !type || is_array || from.op >= Op::kLiteral ? operand : add({Op::kCast, *type, operand});
  }

  uint32_t size_of() {
    if (const auto name = cast_type()) {
      const auto type = integer_type(*name, format_.abi.long_size);
      return type ? add({.type = unsigned_long(), .value = type->size}) : give_up();
    }
    const Node operand = node(unary());
    if (operand.op != Op::kField) return give_up();
    return add({.type = unsigned_long(), .value = format_.fields[operand.value].size});
  }

  uint32_t primary() {
    if (peek() == "(" && peek(1) == "REC" && peek(2) == ")") {
      for (const std::string_view token : {"(", "REC", ")"}) expect(token);
      return member();
    }
    if (accept("REC")) return member();
    if (accept("(")) {
      const uint32_t inner = expression();
      expect(")");
      return inner;
    }
    if (peek().starts_with('"')) {
      program_.literals.push_back(string_literal());
      return add({.op = Op::kLiteral, .value = program_.literals.size() - 1});
    }
    const std::string_view token = take();
    if (token.size() >= 3 && token[0] == '\'')
      return add({.value = static_cast<uint8_t>(unescape_c_string(token.substr(1))[0])});
    if (!is_identifier(token)) return number(token);
    if (accept("(")) {
      const uint32_t result = call(token);
      expect(")");
      return result;
    }
    if (token == "true" || token == "false") return add({.value = token == "true"});
    return add({.op = Op::kUnknownName, .type = unsigned_long()});
  }

  uint32_t number(std::string_view token) {
    const std::string_view digits = token.substr(0, token.find_first_of("uUlL")), suffix = token.substr(digits.size());
    const auto value = parse_integer<uint64_t>(digits, base_of_literal(digits));
    if (!value) return give_up();
    const auto longs = std::count_if(suffix.begin(), suffix.end(), [](char c) { return c == 'l' || c == 'L'; });
    IntegerType type{sizeof(int32_t), suffix.find_first_of("uU") == std::string_view::npos};
    if (longs == 1) type.size = format_.abi.long_size;
    if (longs > 1 || *value > UINT32_MAX) type.size = sizeof(int64_t);
    if (type.convert(*value) != *value) type.is_signed = false;
    return add({.type = type, .value = *value});
  }

  uint32_t member() {
    expect("->");
    return named_field(Op::kField);
  }

  uint32_t named_field(Op op) {
    const Field* field = format_.field(take());
    if (!field) return give_up();
    if (first_field_.empty()) first_field_ = field->name;
    const IntegerType type =
        field->is_number() ? IntegerType{static_cast<uint8_t>(field->size), field->is_signed} : unsigned_long();
    return add({.op = op, .type = type, .value = static_cast<uint64_t>(field - format_.fields.data())});
  }

  uint32_t next_argument() {
    expect(",");
    return expression();
  }

  uint32_t call(std::string_view function) {
    if (function.starts_with("__get_")) {
      if (function.ends_with("_len")) return named_field(Op::kLength);
      return function.ends_with("mask") ? add({Op::kBitmask, {}, named_field(Op::kField)}) : named_field(Op::kField);
    }
    if (function.starts_with("__print_flags")) return table(Op::kFlags);
    if (function.starts_with("__print_symbolic")) return table(Op::kSymbolic);
    const uint32_t first = expression();
    if (function == "__print_hex") return add({Op::kHex, {}, first, next_argument()});
    if (function == "__print_hex_str") return add({Op::kHexString, {}, first, next_argument()});
    if (function == "__print_array") return add({Op::kArray, {}, first, next_argument(), next_argument()});
    if (function == "__builtin_expect") {
      next_argument();
      return first;
    }
    if (function == "__builtin_constant_p") return 0;
    if (function.starts_with("__builtin_bswap") || function.starts_with("__fswab"))
      return add({Op::kByteSwap, {swapped_size(function), false}, first});
    return give_up();
  }

  uint32_t table(Op op) {
    first_field_ = {};
    const uint32_t subject = expression();
    ValueNames table{.field = std::string(first_field_), .is_flags = op == Op::kFlags};
    if (table.is_flags) {
      expect(",");
      table.delimiter = string_literal();
    }
    while (accept(",") && accept("{")) {
      if (accept("}")) continue;
      const Node key = node(expression());
      expect(",");
      const Node name = node(expression());
      expect("}");
      // The kernel leaves some enumerators unresolved. Their values print as numbers.
      if (key.op == Op::kConstant && name.op == Op::kLiteral)
        table.names.emplace_back(key.value, program_.literals[name.value]);
    }
    program_.tables.push_back(std::move(table));
    return add({op, {}, subject, 0, 0, program_.tables.size() - 1});
  }

  const EventFormat& format_;
  std::vector<std::string_view> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  bool failed_ = false;
  std::string_view first_field_;
  PrintProgram program_;
};

}  // namespace

std::optional<PrintProgram> compile_print_format(std::string_view text, const EventFormat& format) {
  return PrintCompiler(text, format).compile();
}

}  // namespace sonde::tracefs
