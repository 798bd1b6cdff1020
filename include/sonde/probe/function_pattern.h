// A function's name as people write it, against the names in a program.
#pragma once

#include <string>
#include <string_view>

namespace sonde::probe {

// "area", "Circle::area", "shapes::Circle::area" and "shapes::Circle::area(int)" all name that C++ function, as does
// its mangled name. A name also stands for every version of a symbol, instance of a template, and clone.
class FunctionPattern {
 public:
  explicit FunctionPattern(std::string_view text);

  bool has_wildcards() const { return has_wildcards_; }
  // `symbol` may be mangled.
  bool matches(std::string_view symbol) const;

 private:
  bool matches_tail(std::string_view qualified) const;

  std::string text_;        // without spaces
  std::string identifier_;  // which a mangled name must contain
  bool has_wildcards_;
};

// Without its version, and without what a compiler adds for a clone: ".isra.0", ".constprop.1".
std::string_view source_name(std::string_view symbol);
// Whether the compiler split this code off its function, so that it is no entry: ".cold", ".part.0".
bool is_fragment(std::string_view symbol);

}  // namespace sonde::probe
