// What a probe can see where it is: variables with their types, whether DWARF, BTF or a marker tells of them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sonde/probe/fetch.h"
#include "sonde/probe/spec.h"

namespace sonde::probe {

class Type;
using TypeRef = std::shared_ptr<const Type>;

struct Member {
  TypeRef type;
  uint64_t bit_offset = 0;
  uint64_t bit_width = 0;  // 0 unless it is a bit field
};

// All but name() see through typedefs and qualifiers.
class Type {
 public:
  enum class Kind { kVoid, kUnsigned, kSigned, kFloat, kPointer, kArray, kRecord };

  virtual ~Type() = default;
  virtual Kind kind() const = 0;
  virtual uint64_t size() const = 0;
  virtual std::string name() const = 0;
  // Of a pointer or an array. Never null.
  virtual TypeRef element() const = 0;
  // Those of unnamed members and of base classes too.
  virtual std::optional<Member> member(std::string_view name) const = 0;
};

struct Variable {
  std::string name;
  TypeRef type;  // null where only `place` has one
  Fetch place;
  bool is_parameter = false;
};

struct Scope {
  uint16_t machine = 0;
  bool is_kernel = false;
  bool is_return = false;
  bool has_arguments_in_place = false;  // as the calling convention has them
  std::vector<Variable> variables;      // an inner one after any that it hides
  std::vector<Variable> globals;
  TypeRef result;                     // null where it is not known
  std::optional<Error> why_no_names;  // where nothing tells of variables
};

struct Value {
  std::string name;  // empty for one in the kernel's syntax that was given none
  Fetch fetch;
};

// Whether it takes more than registers and addresses to find.
bool needs_names(const ArgumentSpec& argument);
// One value, or for $params and $vars any number. One that the compiler kept nowhere is no error.
Result<std::vector<Value>> resolve_argument(const ArgumentSpec& argument, const Scope& scope);
// How a value of that type is shown unless the user says otherwise. Nothing for a structure or an array.
std::optional<FetchType> natural_type(const Type& type);

}  // namespace sonde::probe
