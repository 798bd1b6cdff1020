#include "sonde/base/options.h"

#include <algorithm>
#include <map>

namespace sonde {
namespace {

std::string opposite_word(const std::string& word) { return word.starts_with("no-") ? word.substr(3) : "no-" + word; }

Error lacking(std::string_view spelling) {
  return usage_error("sonde does not support perf's option {}", spelling)
      .with_hint("drop the option; sonde-perf(7) lists the differences from perf");
}

}  // namespace

struct OptionTable::Cursor {
  std::span<const std::string> rest;
  bool wants_help = false;
  std::map<const Option*, std::string_view> latest_values;
  std::vector<Notice> warnings;

  void note_value(const Option& option, std::string_view spelling, std::string_view value) {
    if (option.adds_up) return;
    std::string_view& earlier = latest_values.try_emplace(&option, value).first->second;
    if (earlier != value)
      warnings.push_back(
          {fmt::format("{} takes one value, so '{}' is used and '{}' is not", spelling, value, earlier)});
    earlier = value;
  }

  std::string_view take() {
    const std::string& first = rest.front();
    rest = rest.subspan(1);
    return first;
  }

  Status apply(const Option& option, std::string_view spelling, std::optional<std::string_view> value) {
    if (!option.apply) return lacking(spelling);
    if (!value && option.value == Option::Value::kRequired) {
      if (rest.empty())
        return usage_error("{} needs a value", spelling)
            .with_hint(fmt::format("write {} {}", spelling, option.name.value_name));
      value = take();
    }
    if (!value && option.value == Option::Value::kNextUnlessOption && !rest.empty() && !rest[0].starts_with('-'))
      value = take();
    if (value) note_value(option, spelling, *value);
    Status applied = option.apply(value);
    if (applied) return {};
    Error error = applied.take_error().within(spelling);
    error.exit_status = 2;
    return error;
  }
};

void OptionTable::flag(OptionName name, bool& target) {
  action(std::move(name), [&target] { target = true; });
  options_.back().negate = [&target] { target = false; };
}

void OptionTable::flag(OptionName name, std::optional<bool>& target) {
  action(std::move(name), [&target] { target = true; });
  options_.back().negate = [&target] { target = false; };
}

void OptionTable::counter(OptionName name, int& target) {
  action(std::move(name), [&target] { ++target; });
  options_.back().negate = [&target] { target = 0; };
}

void OptionTable::action(OptionName name, std::function<void()> run) {
  const auto handler = [run = std::move(run)](auto) {
    run();
    return Status();
  };
  options_.push_back({std::move(name), Option::Value::kNone, handler});
}

void OptionTable::attempt(OptionName name, std::function<Status()> run) {
  options_.push_back({std::move(name), Option::Value::kNone, [run = std::move(run)](auto) { return run(); }});
}

void OptionTable::text(OptionName name, std::string& target) {
  value(std::move(name), [&target](std::string_view text) {
    target = text;
    return Status();
  });
}

void OptionTable::list(OptionName name, std::vector<std::string>& target, char separator) {
  value(std::move(name), [&target, separator](std::string_view text) -> Status {
    const std::vector<std::string_view> pieces = split(text, separator);
    if (pieces.empty()) return fail("the value is empty");
    target.insert(target.end(), pieces.begin(), pieces.end());
    return {};
  });
  repeatable();
}

void OptionTable::ids(OptionName name, std::vector<int>& target) {
  value(std::move(name), [&target](std::string_view text) -> Status {
    for (const int id : SONDE_TRY(parse_id_list(text)))
      if (std::find(target.begin(), target.end(), id) == target.end()) target.push_back(id);
    return {};
  });
  repeatable();
}

void OptionTable::cpus(OptionName name, std::vector<int>& target) {
  value(std::move(name), [&target](std::string_view text) -> Status {
    for (const int cpu : SONDE_TRY(parse_cpu_list(text))) {
      const auto place = std::lower_bound(target.begin(), target.end(), cpu);
      if (place == target.end() || *place != cpu) target.insert(place, cpu);
    }
    return {};
  });
  repeatable();
}

void OptionTable::real(OptionName name, double& target) {
  value(std::move(name), [&target](std::string_view text) -> Status {
    const auto number = parse_double(text);
    if (!number) return fail("'{}' is not a number", text);
    target = *number;
    return {};
  });
}

void OptionTable::value(OptionName name, Handler handler) {
  options_.push_back({std::move(name), Option::Value::kRequired,
                      [handler = std::move(handler)](auto text) { return handler(*text); }});
}

void OptionTable::attached_value(OptionName name, OptionalHandler handler) {
  options_.push_back({std::move(name), Option::Value::kAttached, std::move(handler)});
}

void OptionTable::optional_value(OptionName name, OptionalHandler handler) {
  options_.push_back({std::move(name), Option::Value::kNextUnlessOption, std::move(handler)});
}

void OptionTable::needless(const OptionName& name) {
  if (name.value_name.empty()) return action(name, [] {});
  value(name, [](std::string_view) { return Status(); });
}

void OptionTable::lacks(std::string_view spellings) {
  for (const std::string_view spelling : split(spellings, ' ')) {
    const bool is_word = spelling.starts_with("--");
    options_.push_back({{is_word ? '\0' : spelling[1], std::string(is_word ? spelling.substr(2) : "")}});
  }
}

Status OptionTable::parse_word(std::string_view word, Cursor& cursor) const {
  std::optional<std::string_view> value;
  if (const size_t equals = word.find('='); equals != std::string_view::npos) {
    value = word.substr(equals + 1);
    word = word.substr(0, equals);
  }
  struct Match {
    const Option* option;
    std::string spelling;
    bool negated;
    bool works() const { return negated ? option->negate != nullptr : option->apply != nullptr; }
  };
  std::vector<Match> all, matches;
  for (const Option& option : options_)
    if (!option.name.word.empty()) all.push_back({&option, option.name.word, false});
  for (const Option& option : options_)
    if (!option.name.word.empty()) all.push_back({&option, opposite_word(option.name.word), true});

  const auto exact = std::find_if(all.begin(), all.end(), [&](const Match& m) { return m.spelling == word; });
  if (exact != all.end()) matches.push_back(*exact);
  std::vector<std::string> known, candidates;
  for (const Match& match : all) {
    if (match.works()) known.push_back("--" + match.spelling);
    // Those of perf's that we lack count too, or an abbreviation of one would be taken for another.
    const auto is_twin = [&](const Match& other) { return !other.negated && other.spelling == match.spelling; };
    const bool can_be_meant =
        !match.negated || (word.starts_with("no-") ? std::ranges::none_of(all, is_twin) : match.works());
    if (exact != all.end() || word.empty() || !can_be_meant || !match.spelling.starts_with(word)) continue;
    matches.push_back(match);
    candidates.push_back("--" + match.spelling);
  }
  const auto yields = [](const Match& match) { return match.option->yields; };
  if (!std::ranges::all_of(matches, yields)) std::erase_if(matches, yields);
  const std::string spelling = fmt::format("--{}", word);
  if (matches.empty())
    return usage_error("unknown option {}", spelling).with_hint(suggest(spelling, known, "-h lists the options"));
  if (matches.size() > 1)
    return usage_error("{} is ambiguous", spelling).with_hint("it could be " + join(candidates, " or "));

  const Option& option = *matches[0].option;
  if (!matches[0].works()) return lacking("--" + matches[0].spelling);
  if (value && option.value == Option::Value::kNone) return usage_error("{} takes no value", spelling);
  if (matches[0].negated) {
    option.negate();
    return {};
  }
  return cursor.apply(option, spelling, value);
}

Status OptionTable::parse_letters(std::string_view letters, Cursor& cursor) const {
  while (!letters.empty()) {
    const char letter = letters[0];
    letters.remove_prefix(1);
    const std::string spelling{'-', letter};
    const auto option =
        std::find_if(options_.begin(), options_.end(), [&](const Option& o) { return o.name.letter == letter; });
    if (option == options_.end()) {
      if (letter != 'h') return usage_error("unknown option {}", spelling).with_hint("-h lists the options");
      cursor.wants_help = true;
    } else if (option->value == Option::Value::kNone) {
      SONDE_TRY(cursor.apply(*option, spelling, std::nullopt));
    } else {
      if (option->value == Option::Value::kAttached && letters.starts_with('=')) letters.remove_prefix(1);
      return cursor.apply(*option, spelling, letters.empty() ? std::nullopt : std::optional(letters));
    }
  }
  return {};
}

Result<OptionTable::Parsed> OptionTable::parse(std::span<const std::string> arguments) const {
  Parsed parsed;
  Cursor cursor{arguments};
  while (!cursor.rest.empty() && !cursor.wants_help) {
    const std::string_view argument = cursor.take();
    if (argument == "--") {
      parsed.separator = parsed.operands.size();
      break;
    }
    if (argument == "--help") {
      cursor.wants_help = true;
    } else if (argument.starts_with("--")) {
      SONDE_TRY(parse_word(argument.substr(2), cursor));
    } else if (argument.size() > 1 && argument[0] == '-') {
      SONDE_TRY(parse_letters(argument.substr(1), cursor));
    } else {
      parsed.operands.emplace_back(argument);
      if (!permute_) break;
    }
  }
  parsed.operands.insert(parsed.operands.end(), cursor.rest.begin(), cursor.rest.end());
  parsed.wants_help = cursor.wants_help;
  parsed.warnings = std::move(cursor.warnings);
  return parsed;
}

std::string OptionTable::help() const {
  constexpr size_t kHelpColumn = 32;
  std::string text;
  for (const auto& [name, value, apply, negate, adds_up, yields] : options_) {
    if (!apply) continue;
    std::string left = name.letter ? fmt::format("  -{}{}", name.letter, name.word.empty() ? "" : ", ") : "      ";
    if (!name.word.empty()) left += "--" + name.word;
    if (value == Option::Value::kRequired) left += ' ' + name.value_name;
    if (value == Option::Value::kAttached) left += fmt::format("[={}]", name.value_name);
    if (value == Option::Value::kNextUnlessOption) left += fmt::format(" [{}]", name.value_name);
    if (left.size() + 2 > kHelpColumn) {
      text += left + '\n';
      left.clear();
    }
    text += fmt::format("{:<{}}{}\n", left, kHelpColumn, name.help);
  }
  return text;
}

}  // namespace sonde
