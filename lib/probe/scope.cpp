#include "scope.h"

#include <algorithm>
#include <bit>
#include <climits>

#include "registers.h"
#include "sonde/base/text.h"

namespace sonde::probe {
namespace {

constexpr std::string_view kResultWord = "$retval";

// "arg3" and "$arg3" give 2.
std::optional<unsigned> position_named(std::string_view name) {
  constexpr std::string_view kPrefix = "arg";
  if (name.starts_with('$')) name.remove_prefix(1);
  const auto number = name.starts_with(kPrefix) ? parse_integer<uint8_t>(name.substr(kPrefix.size())) : std::nullopt;
  return number > 0 ? std::optional<unsigned>(*number - 1) : std::nullopt;
}

bool is_group_word(std::string_view value) { return value == "$params" || value == "$vars"; }

bool is_in_kernels_syntax(std::string_view value) {
  const bool has_members = value.starts_with(kResultWord) && value != kResultWord;
  return value.find_first_of("%@+-\\$") == 0 && !is_group_word(value) && !has_members && !position_named(value);
}

bool is_characters(const Type& type) {
  const bool leads_on = type.kind() == Type::Kind::kPointer || type.kind() == Type::Kind::kArray;
  return leads_on && type.element()->size() == 1 && type.element()->kind() != Type::Kind::kRecord;
}

// Walks from a variable through its members and elements.
class Walk {
 public:
  Walk(Variable start, bool in_user_space) : at_(std::move(start)), in_user_space_(in_user_space) {}

  Status follow(std::string_view path) {
    while (!path.empty()) {
      if (!at_.type) return fail("the type of '{}' is not known", at_.name).with_hint("write +OFFSET(VALUE)");
      if (path.starts_with('[')) {
        const bool is_closed = path.find(']') != std::string_view::npos;
        const auto index = parse_offset(take_until(path, ']').substr(1));
        if (!index || !is_closed) return usage_error("an index is a number in brackets");
        SONDE_TRY(go_to_element(*index));
        continue;
      }
      const bool through_pointer = path.starts_with("->");
      if (!through_pointer && !path.starts_with('.')) return usage_error("'{}' is no member or index", path);
      path.remove_prefix(through_pointer ? 2 : 1);
      const std::string_view name = path.substr(0, path.find_first_of(".-["));
      path.remove_prefix(name.size());
      if (through_pointer) SONDE_TRY(go_to_element(0));
      SONDE_TRY(go_to_member(name));
    }
    return {};
  }

  Result<Value> finish(std::string_view type_name) {
    const std::optional<FetchType> natural =
        at_.type && !at_.place.type.bit_width ? natural_type(*at_.type) : at_.place.type;
    const bool is_array = at_.type && at_.type->kind() == Type::Kind::kArray;
    if (type_name.empty() && is_array && is_characters(*at_.type)) type_name = "string";
    if (type_name.empty() && !natural)
      return fail("'{}' is a whole {}", at_.name, at_.type->name()).with_hint("name a member or an element of it");
    at_.place.type =
        type_name.empty() ? *natural : SONDE_TRY(parse_fetch_type(type_name, natural.value_or(FetchType())));
    if (at_.place.type.is_string()) {
      // A program may keep the address of a string in an integer.
      if (at_.type && !is_array && (!natural || natural->size != sizeof(uint64_t)))
        return fail("'{}' is no string: its type is {}", at_.name, at_.type->name());
      if (!is_array) add_read();
    }
    if (at_.place.base == Fetch::Base::kUnknown) at_.place.reads.clear();
    return Value{at_.name, at_.place};
  }

 private:
  void add_read() { at_.place.reads.push_back({0, in_user_space_}); }

  // A small structure may be in a register.
  void move_by(uint64_t bytes) {
    if (!at_.place.reads.empty())
      at_.place.advance(bytes);
    else if (bytes != 0)
      at_.place = {};
  }

  Status go_to_element(int64_t index) {
    const Type::Kind kind = at_.type->kind();
    if (kind != Type::Kind::kPointer && kind != Type::Kind::kArray)
      return fail("'{}' is no pointer or array: its type is {}", at_.name, at_.type->name())
          .with_hint(kind == Type::Kind::kRecord ? "write '.' in place of '->'" : "");
    if (kind == Type::Kind::kPointer) add_read();
    at_.type = at_.type->element();
    move_by(index * at_.type->size());
    return {};
  }

  Status go_to_member(std::string_view name) {
    if (at_.type->kind() != Type::Kind::kRecord)
      return fail("'{}' has no members: its type is {}", at_.name, at_.type->name())
          .with_hint(at_.type->kind() == Type::Kind::kPointer ? "write '->' in place of '.'" : "");
    const std::optional<Member> member = at_.type->member(name);
    if (!member) return fail("{} has no member '{}'", at_.type->name(), name);
    at_.name = name;
    at_.type = member->type;
    if (member->bit_width == 0) {
      move_by(member->bit_offset / CHAR_BIT);
      return {};
    }
    FetchType type = natural_type(*at_.type).value_or(FetchType());
    uint64_t unit_bits = type.size * CHAR_BIT;
    if (member->bit_offset % unit_bits + member->bit_width > unit_bits) {  // in a packed structure
      type.size = sizeof(uint64_t);
      unit_bits = CHAR_BIT;
    }
    type.bit_offset = member->bit_offset % unit_bits;
    if (member->bit_width > uint64_t{type.size} * CHAR_BIT - type.bit_offset) return fail("'{}' is too wide", name);
    type.bit_width = member->bit_width;
    move_by((member->bit_offset - type.bit_offset) / CHAR_BIT);
    at_.place.type = type;
    return {};
  }

  Variable at_;
  bool in_user_space_;
};

Result<Variable> find_variable(std::string_view name, const Scope& scope) {
  if (name == kResultWord) return Variable{"retval", scope.result, {.base = Fetch::Base::kReturnValue}};
  const std::optional<unsigned> position = position_named(name);
  const std::string_view bare = name.substr(name.starts_with('$') ? 1 : 0);
  std::vector<std::string> known;
  for (const std::vector<Variable>* list : {&scope.variables, &scope.globals}) {
    for (auto variable = list->rbegin(); variable != list->rend(); ++variable) {
      if (variable->name == bare) return *variable;
      known.push_back(variable->name);
    }
  }
  if (position && scope.has_arguments_in_place)
    return Variable{std::string(bare), nullptr, argument_at_entry(*position, scope.machine)};
  if (scope.is_return)
    return fail("'{}' is gone when the function returns", name).with_hint("fetch it at the entry, and $retval here");
  if (position)
    return fail("'{}' cannot be found by its number there", name)
        .with_hint(
            "numbers are for the entry of a function that keeps to C's calling convention; 'sonde probe -V' has the "
            "names");
  if (scope.why_no_names) return Error(*scope.why_no_names).within(fmt::format("cannot find '{}'", name));
  std::vector<std::string> locals;
  locals.reserve(scope.variables.size());
  for (const Variable& variable : scope.variables) locals.push_back(variable.name);
  const std::string choice = locals.empty() ? "it has none" : "it has " + join(locals, ", ");
  return fail("there is no variable '{}' there", name).with_hint(suggest(name, known, choice));
}

Result<Value> resolve_raw(const ArgumentSpec& argument, const Scope& scope) {
  if (argument.value.find("$arg") != std::string::npos && !scope.has_arguments_in_place)
    return fail("'{}' is known only at the entry of a function that was not inlined", argument.value);
  Fetch fetch = SONDE_TRY(parse_fetch(argument.value, scope.machine));
  const bool is_result = fetch.base == Fetch::Base::kReturnValue && fetch.reads.empty();
  const FetchType natural = is_result && scope.result ? natural_type(*scope.result).value_or(fetch.type) : fetch.type;
  if (!argument.type.empty()) fetch.type = SONDE_TRY(parse_fetch_type(argument.type, natural));
  if (fetch.base == Fetch::Base::kComm && !fetch.type.is_string()) return usage_error("$comm is a string");
  if (fetch.type.is_string() && fetch.reads.empty() && fetch.base != Fetch::Base::kComm) fetch.reads.push_back({});
  return Value{"", std::move(fetch)};
}

Result<std::vector<Value>> resolve_group(const ArgumentSpec& argument, const Scope& scope) {
  if (!argument.name.empty() || !argument.type.empty()) return usage_error("{} takes no name or type", argument.value);
  if (scope.is_return) return fail("{} are gone when the function returns", argument.value);
  if (scope.why_no_names) return Error(*scope.why_no_names).within("cannot find " + argument.value);
  std::vector<Value> values;
  for (const Variable& variable : scope.variables) {
    // A marker's arguments have no types, and keep their numbers.
    const bool is_gone = variable.place.base == Fetch::Base::kUnknown && variable.type;
    if (is_gone || (!variable.is_parameter && argument.value == "$params")) continue;
    Result<Value> value = Walk(variable, false).finish("");
    if (!value) continue;  // it is a whole structure or array
    std::erase_if(values, [&](const Value& hidden) { return hidden.name == variable.name; });
    values.push_back(value.take());
  }
  return values;
}

Result<Value> resolve_named(const ArgumentSpec& argument, const Scope& scope) {
  const std::string_view text = argument.value;
  const std::string_view name = text.substr(0, text.find_first_of(".-["));
  Walk walk(SONDE_TRY(find_variable(name, scope)), argument.in_user_space && scope.is_kernel);
  SONDE_TRY(walk.follow(text.substr(name.size())));
  return walk.finish(argument.type);
}

}  // namespace

std::optional<FetchType> natural_type(const Type& type) {
  using enum Type::Kind;
  const uint64_t size = type.kind() == kPointer ? sizeof(uint64_t) : type.size();
  if (type.kind() == kArray || type.kind() == kRecord || size > sizeof(uint64_t) || !std::has_single_bit(size))
    return std::nullopt;
  FetchType natural{FetchType::Kind::kHex, static_cast<uint8_t>(size)};
  if (type.kind() == kSigned) natural.kind = FetchType::Kind::kSigned;
  if (type.kind() == kUnsigned) natural.kind = FetchType::Kind::kUnsigned;
  return natural;
}

bool needs_names(const ArgumentSpec& argument) {
  return !is_in_kernels_syntax(argument.value) && !position_named(argument.value);
}

Result<std::vector<Value>> resolve_argument(const ArgumentSpec& argument, const Scope& scope) {
  if (!has_known_registers(scope.machine))
    return fail("sonde can fetch arguments only from programs for x86-64 and AArch64");
  if (is_group_word(argument.value)) return resolve_group(argument, scope);
  Value value =
      SONDE_TRY(is_in_kernels_syntax(argument.value) ? resolve_raw(argument, scope) : resolve_named(argument, scope));
  if (value.fetch.base == Fetch::Base::kReturnValue) {
    if (!scope.is_return) return usage_error("$retval needs a probe of the return").with_hint("add %return");
    if (scope.result && scope.result->kind() == Type::Kind::kFloat)
      return fail("$retval is in a register for floating point, which a probe cannot read");
  }
  if (!argument.name.empty()) value.name = argument.name;
  return std::vector{std::move(value)};
}

}  // namespace sonde::probe
