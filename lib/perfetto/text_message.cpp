// Protobuf's text format, by recursive descent and without a schema: a value is a word, a string or more fields.
#include <algorithm>
#include <cctype>

#include "message.h"
#include "sonde/base/text.h"

namespace sonde::perfetto {
namespace {

char unescaped_letter(char letter) {
  if (letter == 'n') return '\n';
  if (letter == 't') return '\t';
  if (letter == 'r') return '\r';
  return letter;
}

class TextMessageParser {
 public:
  explicit TextMessageParser(std::string_view text) : text_(without_byte_order_mark(text)) {}

  // Up to the bracket that closes `parent`, or with no parent to the end.
  Result<std::vector<Entry>> fields(const Entry* parent = nullptr, char closer = 0, int depth = 0) {
    constexpr int kDeepest = 50;
    if (depth > kDeepest) return mistake("messages are nested too deeply");
    std::vector<Entry> entries;
    for (skip_space(); parent ? !accept(closer) : !at_end(); skip_space()) {
      if (at_end())
        return fail("{}:{}: '{}' is never closed with '{}'", parent->line, parent->column, parent->name, closer);
      Entry field{.line = line_, .column = column()};
      field.name = SONDE_TRY(name());
      const bool has_colon = accept(':');
      if (accept('['))
        SONDE_TRY(add_list(field, has_colon, depth, entries));
      else
        entries.push_back(SONDE_TRY(value(field, has_colon, depth)));
      if (!accept(',')) accept(';');
    }
    return entries;
  }

 private:
  bool at_end() const { return at_ >= text_.size(); }
  char peek() const { return at_end() ? '\0' : text_[at_]; }
  char take() {
    const char taken = peek();
    ++at_;
    return taken;
  }
  bool at_quote() const { return peek() == '"' || peek() == '\''; }
  size_t column() const { return at_ - line_start_ + 1; }
  Error mistake(std::string_view what) const { return fail("{}:{}: {}", line_, column(), what); }
  std::string found() const { return at_end() ? "the end of the file" : fmt::format("'{}'", peek()); }

  void skip_space() {
    for (bool in_comment = false; !at_end(); ++at_) {
      in_comment = (in_comment || peek() == '#') && peek() != '\n' && peek() != '\r';
      // Configs copied from web pages have no-break spaces.
      if (text_.substr(at_).starts_with("\xc2\xa0")) {
        ++at_;
        continue;
      }
      if (!in_comment && !std::isspace(static_cast<uint8_t>(peek()))) return;
      if (peek() != '\n') continue;
      ++line_;
      line_start_ = at_ + 1;
    }
  }
  bool accept(char c) {
    skip_space();
    if (at_end() || peek() != c) return false;
    ++at_;
    return true;
  }

  std::string word(std::string_view punctuation) {
    const size_t start = at_;
    while (std::isalnum(static_cast<uint8_t>(peek())) || punctuation.find(peek()) != std::string_view::npos) ++at_;
    return std::string(text_.substr(start, at_ - start));
  }

  Result<std::string> name() {
    const bool is_extension = accept('[');
    std::string text = word(is_extension ? "_./" : "_");
    if (text.empty()) return mistake("expected a field's name, found " + found());
    if (is_extension && !accept(']')) return mistake("expected ']'");
    return text;
  }

  // The longest run of at most `most_digits` digits, as a byte.
  std::optional<char> character_code(size_t most_digits, int base) {
    for (size_t digits = most_digits; digits > 0; --digits) {
      const auto code = parse_integer<uint16_t>(text_.substr(at_, digits), base);
      if (!code) continue;
      at_ = std::min(at_ + digits, text_.size());
      return static_cast<char>(*code);
    }
    return std::nullopt;
  }

  // After the backslash.
  char escape() {
    if (const auto octal = character_code(3, 8)) return *octal;
    const char letter = take();
    if (letter == 'x') return character_code(2, 16).value_or(letter);
    return unescaped_letter(letter);
  }

  // Strings that follow one another are one.
  Result<std::string> quoted() {
    std::string text;
    for (; at_quote(); skip_space()) {
      const Error unclosed = mistake("a string is not closed on its line");
      const char quote = take();
      while (peek() != quote) {
        if (at_end() || peek() == '\n') return unclosed;
        const char c = take();
        text += c == '\\' && !at_end() ? escape() : c;
      }
      ++at_;
    }
    return text;
  }

  // After the opening bracket. Each value becomes an entry of its own.
  Status add_list(const Entry& field, bool has_colon, int depth, std::vector<Entry>& entries) {
    if (accept(']')) return {};
    do {
      entries.push_back(SONDE_TRY(value(field, has_colon, depth)));
    } while (accept(','));
    if (!accept(']')) return mistake("expected ',' or ']'");
    return {};
  }

  // Takes the bracket that opens a message, and returns the one that will close it.
  std::optional<char> open_message() {
    if (accept('{')) return '}';
    if (accept('<')) return '>';
    return std::nullopt;
  }

  Result<Entry> value(Entry field, bool has_colon, int depth) {
    if (const auto closer = open_message()) {
      field.children = SONDE_TRY(fields(&field, *closer, depth + 1));
      return field;
    }
    if (!has_colon) return mistake(fmt::format("expected ':' or '{{' after '{}', found {}", field.name, found()));
    field.line = line_;
    field.column = column();
    field.kind = at_quote() ? Entry::Kind::kString : Entry::Kind::kWord;
    field.text = field.kind == Entry::Kind::kString ? SONDE_TRY(quoted()) : word("_.+-");
    if (field.kind == Entry::Kind::kWord && field.text.empty())
      return mistake(fmt::format("expected a value for '{}', found {}", field.name, found()));
    return field;
  }

  std::string_view text_;
  size_t at_ = 0, line_ = 1, line_start_ = 0;
};

}  // namespace

Result<std::vector<Entry>> parse_text_message(std::string_view text) { return TextMessageParser(text).fields(); }

}  // namespace sonde::perfetto
