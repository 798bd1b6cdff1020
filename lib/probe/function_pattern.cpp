#include "sonde/probe/function_pattern.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/symbols/program_file.h"

namespace sonde::probe {
namespace {

std::string without_spaces(std::string_view text) {
  std::string bare(text);
  std::erase(bare, ' ');
  return bare;
}

// "a<int>::b[abi:x]<c>" gives "a::b".
std::string without_brackets(std::string_view name) {
  const size_t end = std::min(name.find("operator"), name.size());
  std::string bare;
  int depth = 0;
  for (const char letter : name.substr(0, end)) {
    if (letter == '<' || letter == '[') ++depth;
    if (depth == 0) bare += letter;
    if (letter == '>' || letter == ']') --depth;
  }
  return bare.append(name.substr(end));
}

// "a::b(int)" of "long a::b(int) const", for a function whose name alone is `qualified`.
std::string bare_signature(std::string_view symbol, std::string_view qualified) {
  const std::string whole = symbols::demangle_with_parameters(symbol);
  const size_t start = whole.find(qualified);
  const size_t end = whole.rfind(')');
  return start < end && end != std::string::npos ? whole.substr(start, end + 1 - start) : whole;
}

}  // namespace

std::string_view source_name(std::string_view symbol) {
  size_t end = symbol.find('@');
  for (const std::string_view mark : {".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".__uniq."})
    end = std::min(end, symbol.find(mark));
  return symbol.substr(0, end);
}

bool is_fragment(std::string_view symbol) {
  return symbol.ends_with(".cold") || symbol.find(".cold.") != std::string_view::npos ||
         symbol.find(".part.") != std::string_view::npos;
}

FunctionPattern::FunctionPattern(std::string_view text) : text_(without_spaces(text)) {
  const bool is_operator = text_.find("operator") != std::string::npos;
  const std::string name = without_brackets(text_.substr(0, text_.ends_with(')') ? text_.rfind('(') : text_.size()));
  has_wildcards_ = !is_operator && (name.find_first_of("*?") != std::string::npos ||
                                    (text_.find('[') != std::string::npos && text_.find("[abi:") == std::string::npos));
  if (!has_wildcards_ && !is_operator && name.find('(') == std::string::npos)
    identifier_ = name.substr(name.find_last_of(":~") + 1);
}

bool FunctionPattern::matches_tail(std::string_view qualified) const {
  const std::string name = without_spaces(qualified);
  if (has_wildcards_) return glob_match(text_, name);
  return name == text_ || name.ends_with("::" + text_);
}

bool FunctionPattern::matches(std::string_view symbol) const {
  if (symbol.find(identifier_) == std::string_view::npos && !symbol.starts_with("caml")) return false;
  if (symbol == text_) return true;
  if (is_fragment(symbol)) return false;
  const std::string_view name = source_name(symbol);
  if (has_wildcards_ ? glob_match(text_, name) : name == text_) return true;
  const std::string qualified = symbols::demangle(name);
  // A thunk leads on to the function, and would count its calls twice.
  if (qualified.find("thunk to ") != std::string::npos) return false;
  if (matches_tail(qualified) || matches_tail(without_brackets(qualified))) return true;
  return text_.ends_with(')') && matches_tail(bare_signature(name, qualified));
}

}  // namespace sonde::probe
