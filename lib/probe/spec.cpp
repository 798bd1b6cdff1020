#include "sonde/probe/spec.h"

#include <algorithm>
#include <cctype>

#include "sonde/base/text.h"
#include "sonde/capture/probe_syntax.h"

namespace sonde::probe {
namespace {

constexpr size_t kLongestName = 63;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kMarkerPrefix = "sdt_";

bool is_name_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) || letter == '_'; }

// Removes and returns all before the first of `letters`.
std::string_view take_name(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, capture::find_outside_names(text, letters));
  text.remove_prefix(taken.size());
  return taken;
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    plain += text[at];
  }
  return plain;
}

Status parse_point_suffix(std::string_view& rest, Point& point) {
  const char mark = rest.front();
  rest.remove_prefix(1);
  if (mark == ';') {
    point.pattern = std::exchange(rest, "");
    return point.pattern.empty() ? usage_error("a pattern must follow ';'") : Status();
  }
  const std::string_view word = take_name(rest, "@:;+%");
  if (mark == '@') {
    if (word.empty() || !point.file.empty()) return usage_error("one source file must follow '@'");
    point.file = unescaped(word);
  } else if (mark == ':') {
    point.line = parse_integer<int32_t>(word);
    if (!point.line || word.starts_with('-')) return usage_error("'{}' is not a line number", word);
  } else if (mark == '+') {
    const auto offset = parse_integer<uint32_t>(word, word.starts_with("0x") ? 16 : 10);
    if (!offset) return usage_error("'{}' is not an offset", word);
    point.offset = *offset;
  } else {
    if (word != "return") return usage_error("only 'return' may follow '%'");
    point.is_return = true;
  }
  return {};
}

Result<Point> parse_marker(std::string_view text) {
  const size_t colon = text.find(':');
  Point point{.function = std::string(text.substr(colon + 1)), .provider = "*"};
  if (colon != std::string_view::npos) point.provider = text.substr(0, colon);
  if (point.function.empty() || point.provider.empty()) return usage_error("a marker is written PROVIDER:NAME");
  return point;
}

// "%sdt_PROVIDER:NAME", "%NAME" or "sdt_PROVIDER:NAME", but not a line of a function that starts so.
bool names_marker(std::string_view text) {
  if (text.starts_with('%')) return true;
  const size_t colon = capture::find_outside_names(text, ":");
  return text.starts_with(kMarkerPrefix) && colon + 1 < text.size() &&
         !std::isdigit(static_cast<unsigned char>(text[colon + 1]));
}

Result<Point> parse_point(std::string_view text) {
  if (names_marker(text)) {
    if (text.starts_with('%')) text.remove_prefix(1);
    return parse_marker(text.substr(text.starts_with(kMarkerPrefix) ? kMarkerPrefix.size() : 0));
  }
  Point point;
  const std::string_view name = take_name(text, "@:;+%");
  const bool is_file = name.find('.') != std::string_view::npos && (text.starts_with(':') || text.starts_with(';'));
  (is_file ? point.file : point.function) = unescaped(name);
  while (!text.empty()) SONDE_TRY(parse_point_suffix(text, point));
  if (point.function.empty() && (point.file.empty() || !point.is_by_line()))
    return usage_error("it names no function, and no line of a file");
  if (point.line.has_value() + !point.pattern.empty() + (point.offset != 0) + point.is_return > 1)
    return usage_error("a line, a pattern, an offset and %return exclude each other");
  return point;
}

Result<ArgumentSpec> parse_argument(std::string_view text) {
  constexpr std::string_view kUserMark = "@user";
  ArgumentSpec argument;
  if (text.find('=') != std::string_view::npos) {
    argument.name = take_until(text, '=');
    if (!is_identifier(argument.name)) return usage_error("'{}' cannot be the name of an argument", argument.name);
  }
  argument.in_user_space = text.ends_with(kUserMark) && text != kUserMark;
  if (argument.in_user_space) text.remove_suffix(kUserMark.size());
  argument.value = take_name(text, ":");
  if (!text.empty()) argument.type = text.substr(1);
  if (argument.value.empty() || text == ":") return usage_error("an argument is written [NAME=]VALUE[:TYPE]");
  return argument;
}

// All but the point, whose text it returns.
Result<std::string_view> parse_around_point(std::string_view text, Spec& spec) {
  std::string_view point = take_name(text, kSpaces);
  if (const size_t end = capture::find_outside_names(point, "=;@+%"); end < point.size() && point[end] == '=') {
    std::string_view name = point.substr(0, end);
    point.remove_prefix(end + 1);
    const bool has_group = name.find(':') != std::string_view::npos;
    if (has_group) spec.group = take_until(name, ':');
    spec.event = name;
    if (!is_identifier(spec.event) || (has_group && !is_identifier(spec.group)))
      return usage_error("the names of a group and an event are of up to {} letters, digits and '_'", kLongestName);
  }
  for (text = trim(text); !text.empty(); text = trim(text)) {
    const std::string_view word = text.substr(0, std::max<size_t>(text.find_first_of(kSpaces), 1));
    spec.arguments.push_back(SONDE_TRY(parse_argument(word)));
    text.remove_prefix(word.size());
  }
  return point;
}

Result<Spec> parse_unquoted_spec(std::string_view text, bool is_marker) {
  Spec spec;
  const std::string_view point = SONDE_TRY(parse_around_point(trim(text), spec));
  spec.point = SONDE_TRY(is_marker ? parse_marker(point) : parse_point(point));
  return spec;
}

Error in_probe(Error error, std::string_view text) {
  return std::move(error).within(fmt::format("'{}'", text)).with_hint("'man sonde-probe' has the syntax");
}

}  // namespace

bool is_identifier(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && !std::isdigit(static_cast<unsigned char>(name.front())) &&
         std::ranges::all_of(name, is_name_letter);
}

std::string as_identifier(std::string_view text) {
  constexpr size_t kRoomForSuffixes = 20;
  std::string name;
  bool has_gap = false;
  for (const char letter : text) {
    if (is_name_letter(letter) && has_gap && !name.empty()) name += '_';
    has_gap = !is_name_letter(letter);
    if (!has_gap) name += letter;
  }
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name.front()))) name.insert(0, 1, '_');
  return name.substr(0, kLongestName - kRoomForSuffixes);
}

Result<Spec> parse_spec(std::string_view text) {
  Result<Spec> spec = parse_unquoted_spec(text, /*is_marker=*/false);
  if (!spec) return in_probe(spec.take_error(), text);
  return spec;
}

Result<EventSpec> parse_event_spec(std::string_view text) {
  std::string_view rest = text;
  const std::string_view kind = take_until(rest, ':');
  const bool is_marker = kind == "usdt";
  EventSpec event;
  if (kind.starts_with('u')) {
    event.path = take_until(rest, ':');
    if (event.path.empty() || rest.empty())
      return usage_error("'{}' is not {}:PATH:{}", text, kind, is_marker ? "PROVIDER:NAME" : "FUNCTION");
  }
  Result<Spec> spec = parse_unquoted_spec(rest, is_marker);
  if (!spec) return in_probe(spec.take_error(), text);
  event.spec = spec.take();
  if (!kind.ends_with("retprobe")) return event;
  Point& point = event.spec.point;
  if (point.is_by_line() || point.offset || point.is_marker())
    return in_probe(usage_error("only a whole function has a return"), text);
  point.is_return = true;
  return event;
}

Result<LineRange> parse_line_range(std::string_view text) {
  const Error malformed = usage_error("'{}' is not a range of lines", text)
                              .with_hint("write FUNCTION[@FILE][:FIRST[+COUNT|-LAST]] or FILE[:FIRST[+COUNT|-LAST]]");
  LineRange range;
  const std::string_view name = take_name(text, "@:");
  if (text.starts_with('@')) range.file = unescaped(take_name(text, ":").substr(1));
  const bool is_file = range.file.empty() && name.find_first_of("./") != std::string_view::npos;
  (is_file ? range.file : range.function) = unescaped(name);
  if (range.function.empty() && range.file.empty()) return malformed;
  if (text.empty()) return range;
  text.remove_prefix(1);
  const size_t mark = std::min(text.find_first_of("+-"), text.size());
  const auto first = parse_integer<int32_t>(text.substr(0, mark));
  if (!first) return malformed;
  range.first = *first;
  if (mark == text.size()) return range;
  const auto other = parse_integer<int32_t>(text.substr(mark + 1));
  const bool is_count = text[mark] == '+';
  if (!other || *other < (is_count ? 1 : *first)) return malformed;
  range.last = is_count ? range.first + *other - 1 : *other;
  return range;
}

}  // namespace sonde::probe
