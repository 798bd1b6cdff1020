// perf's syntax of probes, lines and filters, as written. Nothing is looked up here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde::probe {

// FUNCTION[@FILE][:LINE|+OFFSET|%return|;PATTERN], FILE:LINE, FILE;PATTERN or a USDT marker.
struct Point {
  std::string function;  // or the marker's name; may have wildcards
  std::string file;
  std::optional<uint32_t> line;  // counted from the function's first, where there is a function
  std::string pattern;           // for lines of source
  uint64_t offset = 0;
  bool is_return = false;
  std::string provider;  // of a marker; "*" for any

  bool is_marker() const { return !provider.empty(); }
  bool is_by_line() const { return line || !pattern.empty(); }
};

// [NAME=]VALUE[:TYPE][@user]
struct ArgumentSpec {
  std::string name, value, type;
  bool in_user_space = false;
};

struct Spec {
  std::string group, event;  // empty unless given
  Point point;
  std::vector<ArgumentSpec> arguments;
};

// [[GROUP:]EVENT=]POINT [ARGUMENT...]
Result<Spec> parse_spec(std::string_view text);

// What follows -e, where capture::is_probe_event().
struct EventSpec {
  std::string path;  // empty for the kernel
  Spec spec;
};
Result<EventSpec> parse_event_spec(std::string_view text);

// FUNCTION[@FILE][:FIRST[+COUNT|-LAST]] or FILE[:FIRST[+COUNT|-LAST]]
struct LineRange {
  std::string function, file;
  uint32_t first = 0, last = UINT32_MAX;
};
Result<LineRange> parse_line_range(std::string_view text);

// Whether the kernel takes it for the name of a group, an event or a field.
bool is_identifier(std::string_view name);
// Such a name that is like `text`.
std::string as_identifier(std::string_view text);

// Patterns with wildcards, combined with !, &, | and brackets.
class Filter {
 public:
  static Result<Filter> parse(std::string_view text);
  // Of several spellings of one thing, a pattern need match only one.
  bool matches(std::initializer_list<std::string_view> spellings) const;

 private:
  class Parser;

  std::vector<std::string> steps_;  // patterns and operators, in postfix order
};

}  // namespace sonde::probe
