#include "entries.h"

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::runtimes::node {
namespace {

constexpr std::string_view kScriptTags[] = {"JS", "LazyCompile", "Function", "Script", "Eval", "InterpretedFunction"};
constexpr std::string_view kTierMarks = "~^+*'";
constexpr std::string_view kFileScheme = "file://";

// Both a name and a path may have spaces.
size_t space_before_file(std::string_view text) {
  size_t space = std::string_view::npos;
  for (const std::string_view start : {" /", " file://", " node:", " wasm://"})
    space = std::min(space, text.find(start));
  return space != std::string_view::npos ? space : text.rfind(' ');
}

std::optional<uint32_t> take_last_number(std::string_view& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::optional<uint32_t> number = parse_integer<uint32_t>(text.substr(colon + 1));
  if (number) text = text.substr(0, colon);
  return number;
}

}  // namespace

Function parse_entry(std::string_view text) {
  std::string_view rest = text;
  if (std::ranges::find(kScriptTags, take_until(rest, ':')) == std::end(kScriptTags))
    return {std::string(text), "[node]"};
  rest.remove_prefix(std::min(rest.find_first_not_of(kTierMarks), rest.size()));
  const size_t space = space_before_file(rest);
  if (space == std::string_view::npos) return {std::string(rest.empty() ? text : rest), "[node]"};

  std::string_view file = rest.substr(space + 1);
  const std::optional<uint32_t> last = take_last_number(file);  // the column, since Node.js 20
  const uint32_t line = take_last_number(file).value_or(last.value_or(0));
  if (file.starts_with(kFileScheme)) file.remove_prefix(kFileScheme.size());
  if (file.empty()) file = "[eval]";
  const std::string name(rest.substr(0, space));
  return {name.empty() ? fmt::format("<anonymous> ({}:{})", base_name(file), line) : name, std::string(file), line};
}

}  // namespace sonde::runtimes::node
