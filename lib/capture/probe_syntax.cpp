#include "sonde/capture/probe_syntax.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::capture {
namespace {

// How many letters at the start of `rest` have no meaning of their own.
size_t plain_letters(std::string_view rest) {
  constexpr std::string_view kOperator = "operator";
  if (rest.starts_with('\\') || rest.starts_with("::") || rest.starts_with("->")) return 2;
  if (!rest.starts_with(kOperator)) return 0;
  for (const std::string_view name : {"operator new", "operator delete"})
    if (rest.starts_with(name)) return name.size();
  return std::min({rest.find_first_not_of("+-*/%<>=!&|^~", kOperator.size()), rest.find("%return"), rest.size()});
}

}  // namespace

bool is_probe_event(std::string_view text) {
  constexpr std::string_view kPrefixes[] = {"uprobe:", "uretprobe:", "kprobe:", "kretprobe:", "usdt:"};
  return starts_with_any(text, kPrefixes);
}

size_t find_outside_names(std::string_view text, std::string_view letters) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size();) {
    if (const size_t plain = plain_letters(text.substr(at))) {
      at += plain;
      continue;
    }
    const char letter = text[at];
    if (depth == 0 && letters.find(letter) != std::string_view::npos) return at;
    if (letter == '(' || letter == '<') ++depth;
    if ((letter == ')' || letter == '>') && depth > 0) --depth;
    ++at;
  }
  return text.size();
}

}  // namespace sonde::capture
