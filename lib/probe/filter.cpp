#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/probe/spec.h"

namespace sonde::probe {

// Each method returns false at a mistake.
class Filter::Parser {
 public:
  Parser(std::string_view text, std::vector<std::string>& steps) : rest_(text), steps_(steps) {}

  bool parse_all() { return parse_any(0) && trim(rest_).empty(); }

 private:
  static constexpr unsigned kDeepest = 64;

  bool accept(char letter) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool parse_any(unsigned depth) {
    bool is_good = parse_every(depth);
    for (; is_good && accept('|'); steps_.emplace_back("|")) is_good = parse_every(depth);
    return is_good;
  }

  bool parse_every(unsigned depth) {
    bool is_good = parse_one(depth);
    for (; is_good && accept('&'); steps_.emplace_back("&")) is_good = parse_one(depth);
    return is_good;
  }

  bool parse_one(unsigned depth) {
    if (depth > kDeepest) return false;
    if (accept('(')) return parse_any(depth + 1) && accept(')');
    if (accept('!')) {
      const bool is_good = parse_one(depth + 1);
      steps_.emplace_back("!");
      return is_good;
    }
    size_t size = 0;
    while (size < rest_.size() && is_of_pattern(size)) ++size;
    steps_.emplace_back(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return size > 0;
  }

  bool is_of_pattern(size_t at) const {
    const bool negates_class = at > 0 && rest_.substr(at - 1, 2) == "[!";
    return negates_class || std::string_view(" \t&|()!").find(rest_[at]) == std::string_view::npos;
  }

  std::string_view rest_;
  std::vector<std::string>& steps_;
};

Result<Filter> Filter::parse(std::string_view text) {
  Filter filter;
  if (Parser(text, filter.steps_).parse_all()) return filter;
  return usage_error("'{}' is not a filter", text)
      .with_hint("write patterns joined by & and |, as in 'vfs_* & !*read*'");
}

bool Filter::matches(std::initializer_list<std::string_view> spellings) const {
  std::vector<bool> values;
  for (const std::string& step : steps_) {
    if (step == "!") {
      values.back() = !values.back();
    } else if (step == "&" || step == "|") {
      const bool right = values.back();
      values.pop_back();
      values.back() = step == "&" ? values.back() && right : values.back() || right;
    } else {
      values.push_back(std::ranges::any_of(spellings, [&](std::string_view text) { return glob_match(step, text); }));
    }
  }
  return values.empty() || values.back();
}

}  // namespace sonde::probe
