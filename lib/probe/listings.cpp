#include "sonde/probe/listings.h"

#include <algorithm>
#include <climits>
#include <set>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"
#include "spots.h"

namespace sonde::probe {
namespace {

struct SourceLines {
  std::string function, path;
  uint32_t origin = 0;  // the line that is numbered 0
  uint32_t first = 0, last = 0;
  std::set<uint32_t> with_code;
};

Result<SourceLines> lines_of_function(const LineRange& range, Image& image) {
  const std::vector<FunctionCopy> copies = SONDE_TRY(copies_of(range.function, range.file, image));
  const FunctionCopy& chosen = copies.front();
  SourceLines lines{range.function, chosen.path(), chosen.line(), chosen.line() + range.first};
  lines.with_code.insert(chosen.line());
  for (const FunctionCopy& copy : copies) {
    if (copy.line() != chosen.line() || base_name(copy.file()) != base_name(chosen.file())) continue;  // a namesake
    for (const LinePlace& place : lines_of_copy(copy, copy.line(), UINT32_MAX)) lines.with_code.insert(place.line);
  }
  lines.last = range.last == UINT32_MAX ? *lines.with_code.rbegin() : lines.origin + range.last;
  return lines;
}

Result<SourceLines> lines_of_source(const LineRange& range, Image& image) {
  SourceLines lines{.first = std::max(range.first, 1U), .last = range.last};
  for (const LinePlace& place : lines_of_file(SONDE_TRY(image.dwarf()), range.file, range.first, range.last)) {
    if (lines.path.empty()) lines.path = place.path;
    if (place.path == lines.path) lines.with_code.insert(place.line);
  }
  if (lines.path.empty()) return fail("{} has no code for those lines of {}", image.name(), range.file);
  return lines;
}

// The lines that end a function often have no code. Its brace is the next that is no further in than its heading.
uint32_t with_closing_lines(const SourceLines& lines, const std::vector<std::string>& source) {
  if (lines.origin == 0 || lines.origin > source.size()) return lines.last;
  const size_t indent = source[lines.origin - 1].find_first_not_of(" \t");
  for (uint32_t line = lines.last; line <= source.size(); ++line) {
    const std::string& text = source[line - 1];
    const size_t start = text.find_first_not_of(" \t");
    if (start <= indent && (line == lines.origin ? text.ends_with('}') : text[start] == '}')) return line;
  }
  return lines.last;
}

// Tabs are a source file's layout.
std::string printable_source(std::string_view line) {
  std::string text;
  for (size_t tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t'))
    text += printable(take_until(line, '\t')) + '\t';
  return text + printable(line);
}

struct VariablesAt {
  std::string point, place;
  std::vector<Variable> variables;
};

std::string point_text(const Point& point) {
  std::string text = point.function.empty() ? point.file : point.function;
  if (point.line) text += fmt::format(":{}", *point.line);
  if (point.offset) text += fmt::format("+{}", point.offset);
  return point.is_return ? text + "%return" : text;
}

std::string type_name_of(const Variable& variable) {
  if (variable.type) return variable.type->name();
  const FetchType& type = variable.place.type;
  return fmt::format("{}{}", type.kind == FetchType::Kind::kSigned ? 's' : 'u', type.size * CHAR_BIT);
}

void print_variables(const std::vector<VariablesAt>& all, Output& out) {
  std::string_view point;
  for (const VariablesAt& at : all) {
    if (at.point != point) out.print("Available variables at {}\n", printable(at.point));
    point = at.point;
    out.print("\t@<{}>\n", printable(at.place));
    std::set<std::string> rows;
    for (const Variable& variable : at.variables)
      rows.insert(fmt::format("\t\t{}\t{}\n", printable(type_name_of(variable)), printable(variable.name)));
    for (const std::string& row : rows) out.write(row);
    if (rows.empty()) out.write("\t\t(No matched variables)\n");
  }
}

void print_variables_json(const std::vector<VariablesAt>& all, Output& out) {
  JsonWriter json(out);
  json.begin_array();
  for (const VariablesAt& at : all) {
    json.begin_object().field("point", at.point).field("place", at.place).key("variables").begin_array();
    for (const Variable& variable : at.variables)
      json.begin_object().field("name", variable.name).field("type", type_name_of(variable)).end_object();
    json.end_array().end_object();
  }
  json.end_array();
  out.write("\n");
}

}  // namespace

void list_functions(const Image& image, const Filter& filter, bool demangles, const Listing& to) {
  std::set<std::string> names;
  for (const ImageSymbol& symbol : image.symbols()) {
    if (!symbol.is_function) continue;
    std::string name = demangles ? symbols::demangle(symbol.name) : std::string(symbol.name);
    if (filter.matches({name})) names.insert(std::move(name));
  }
  if (!to.json) {
    for (const std::string& name : names) to.out.print("{}\n", printable(name));
    return;
  }
  JsonWriter json(to.out);
  json.begin_array();
  for (const std::string& name : names) json.value(name);
  json.end_array();
  to.out.write("\n");
}

Status list_lines(const LineRange& range, Image& image, const Listing& to) {
  SourceLines lines =
      SONDE_TRY(range.function.empty() ? lines_of_source(range, image) : lines_of_function(range, image));
  const std::vector<std::string> source = SONDE_TRY(image.read_source(lines.path));
  if (range.last == UINT32_MAX) lines.last = with_closing_lines(lines, source);
  lines.last = std::min<size_t>(lines.last, source.size());
  if (lines.first == 0 || lines.first > lines.last)
    return fail("{} has no such lines", range.function.empty() ? lines.path : range.function);
  if (!to.json) {
    const std::string function = lines.function.empty() ? "" : lines.function + '@';
    to.out.print("<{}:{}>\n", printable(function + lines.path), lines.first - lines.origin);
    for (uint32_t line = lines.first; line <= lines.last; ++line)
      to.out.print("{:>7}  {}\n", lines.with_code.contains(line) ? std::to_string(line - lines.origin) : "",
                   printable_source(source[line - 1]));
    return {};
  }
  JsonWriter json(to.out);
  json.begin_object().field("file", lines.path).key("lines").begin_array();
  for (uint32_t line = lines.first; line <= lines.last; ++line) {
    json.begin_object().field("line", line).field("number", line - lines.origin).field("text", source[line - 1]);
    json.field("has_code", lines.with_code.contains(line)).end_object();
  }
  json.end_array().end_object();
  to.out.write("\n");
  return {};
}

Status list_variables(const std::vector<Point>& points, Image& image, const SearchLimits& limits, const Filter& filter,
                      bool with_globals, const Listing& to) {
  std::vector<VariablesAt> all;
  std::vector<Notice> of_inlined_copies;  // which have no returns to list
  for (const Point& point : points) {
    for (const Spot& spot : SONDE_TRY(find_spots(point, image, limits, /*needs_variables=*/true, of_inlined_copies))) {
      Scope scope = scope_at(spot, image, point.is_return, /*needs_types=*/true);
      if (scope.why_no_names) return *scope.why_no_names;
      if (with_globals) scope.variables.insert(scope.variables.end(), scope.globals.begin(), scope.globals.end());
      if (point.is_return && scope.result->kind() != Type::Kind::kVoid)
        scope.variables.push_back({"$retval", scope.result, {.base = Fetch::Base::kReturnValue}});
      std::erase_if(scope.variables, [&](const Variable& variable) {
        return variable.place.base == Fetch::Base::kUnknown || !filter.matches({variable.name});
      });
      all.push_back({point_text(point), describe_address(image, spot.address), std::move(scope.variables)});
    }
  }
  (to.json ? print_variables_json : print_variables)(all, to.out);
  return {};
}

Result<std::vector<capture::Catalog::Entry>> list_markers(std::string_view word) {
  take_until(word, ':');
  const std::string path(take_until(word, ':'));
  const std::string_view provider = take_until(word, ':');
  if (path.empty()) return usage_error("markers are listed by program").with_hint("write usdt:PATH");
  const std::unique_ptr<Image> image = SONDE_TRY(Image::open({path}));
  const Point point{.function = word.empty() ? "*" : std::string(word),
                    .provider = provider.empty() ? "*" : std::string(provider)};
  std::vector<Notice> none;
  std::map<std::string, std::string> descriptions;
  for (const Spot& spot : SONDE_TRY(find_spots(point, *image, {SIZE_MAX}, /*needs_variables=*/false, none))) {
    std::vector<std::string> arguments;
    for (const Variable& variable : scope_at(spot, *image, false, false).variables)
      arguments.push_back(fmt::format("{}:{}", variable.name, type_name_of(variable)));
    descriptions.emplace(fmt::format("usdt:{}:{}:{}", path, spot.marker->provider, spot.function),
                         join(arguments, " "));
  }
  std::vector<capture::Catalog::Entry> entries;
  entries.reserve(descriptions.size());
  for (const auto& [name, description] : descriptions) entries.push_back({"SDT event", {name, "", description}});
  return entries;
}

}  // namespace sonde::probe
