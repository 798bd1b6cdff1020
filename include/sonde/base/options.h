// A command's options as one table, which drives parsing, help and shell completion.
// The syntax is perf's: bundled short flags, unique abbreviations, --no-X, optional attached values.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/result.h"
#include "sonde/base/text.h"

namespace sonde {

// {'o', "output", "FILE", "where to write"}. Either name may be absent: 0 or "".
struct OptionName {
  char letter;
  std::string word;
  std::string value_name;  // "" for a flag
  std::string help;
};

struct Option {
  enum class Value { kNone, kRequired, kAttached, kNextUnlessOption };

  OptionName name;
  Value value = Value::kNone;
  std::function<Status(std::optional<std::string_view>)> apply;  // empty for an option of perf's that we lack
  std::function<void()> negate;
  bool adds_up = false;  // see OptionTable::repeatable
  bool yields = false;   // see OptionTable::newcomer
};

class OptionTable {
 public:
  using Handler = std::function<Status(std::string_view)>;
  using OptionalHandler = std::function<Status(std::optional<std::string_view>)>;

  // Sets `target`. The opposite spelling (--no-X for --X, --X for --no-X) clears it.
  void flag(OptionName name, bool& target);
  void flag(OptionName name, std::optional<bool>& target);
  void counter(OptionName name, int& target);
  void action(OptionName name, std::function<void()> run);
  // An action that may fail.
  void attempt(OptionName name, std::function<Status()> run);
  void text(OptionName name, std::string& target);
  // Repeatable. With a separator, each value is split too.
  void list(OptionName name, std::vector<std::string>& target, char separator = 0);
  // Repeatable lists of process or thread ids, and of CPUs.
  void ids(OptionName name, std::vector<int>& target);
  void cpus(OptionName name, std::vector<int>& target);
  void real(OptionName name, double& target);
  template <std::integral T>
  void number(const OptionName& name, T& target) {
    value(name, [&target](std::string_view text) -> Status {
      const auto parsed = parse_integer<T>(text);
      if (!parsed) return fail("'{}' is not a whole number in range", text);
      target = *parsed;
      return {};
    });
  }
  void value(OptionName name, Handler handler);
  // Stores what `parse(text)`, a Result, gives.
  template <typename T, typename Parse>
  void parsed(const OptionName& name, T& target, Parse parse) {
    value(name, [&target, parse](std::string_view text) -> Status {
      target = SONDE_TRY(parse(text));
      return {};
    });
  }
  // The value counts only when attached: -z3, -z=3, --compression-level=3.
  void attached_value(OptionName name, OptionalHandler handler);
  // The next word is the value unless it starts with a dash: report's -g.
  void optional_value(OptionName name, OptionalHandler handler);
  // Gives the option just declared an opposite spelling.
  void negation(std::function<void()> run) { options_.back().negate = std::move(run); }
  // Says that the values of the option just declared add up. Of any other but the lists, the last value holds, as in
  // perf, and the earlier ones get a warning.
  void repeatable() { options_.back().adds_up = true; }
  // Says that the option just declared is newer than a release, so an abbreviation that meant another still does.
  void newcomer() { options_.back().yields = true; }
  // An option of perf's that asks for what sonde always does, or tunes what sonde does not have. It has no effect.
  void needless(const OptionName& name);
  // Options of perf's that sonde lacks, such as "-b --branch-any --kcore": they are refused by name.
  void lacks(std::string_view spellings);

  // Options may then follow operands. Without this, parsing stops at the first operand.
  void allow_options_after_operands() { permute_ = true; }

  struct Parsed {
    std::vector<std::string> operands;
    std::optional<size_t> separator;  // how many operands stood before a "--" that the parser consumed
    bool wants_help = false;
    std::vector<Notice> warnings;
  };
  Result<Parsed> parse(std::span<const std::string> arguments) const;

  std::string help() const;
  const std::vector<Option>& options() const { return options_; }

 private:
  struct Cursor;
  Status parse_word(std::string_view word, Cursor& cursor) const;
  Status parse_letters(std::string_view letters, Cursor& cursor) const;

  std::vector<Option> options_;
  bool permute_ = false;
};

}  // namespace sonde
