// Protobuf's text format.
#include <cctype>

#include "message.h"
#include "sonde/base/text.h"

namespace sonde::perfetto {
namespace {

class TextMessageParser {
 public:
  explicit TextMessageParser(std::string_view text) : text_(text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text) {}

  // Up to the bracket that closes `parent`, or with no parent to the end.
  Result<std::vector<Entry>> fields(const Entry* parent = nullptr, char closer = 0, int depth = 0) {
    constexpr int kDeepest = 50;
    if (depth > kDeepest) return mistake("messages are nested too deeply");
    std::vector<Entry> entries;
    while (skip_space(), !(parent ? accept(closer) : at_end())) {
      if (at_end())
        return fail("{}:{}: '{}' is never closed with '{}'", parent->line, parent->column, parent->name, closer);
      Entry field{.line = line_, .column = column()};
      field.name = SONDE_TRY(name());
      const bool has_colon = accept(':'), is_list = accept('[');
      for (bool more = !is_list || !accept(']'); more;) {
        entries.push_back(SONDE_TRY(value(field, has_colon, depth)));
        more = is_list && accept(',');
        if (is_list && !more && !accept(']')) return mistake("expected ',' or ']'");
      }
      if (!accept(',')) accept(';');
    }
    return entries;
  }

 private:
  bool at_end() const { return at_ >= text_.size(); }
  char peek() const { return at_end() ? '\0' : text_[at_]; }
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
      if (peek() == '\n') ++line_, line_start_ = at_ + 1;
    }
  }
  bool accept(char c) { return skip_space(), !at_end() && peek() == c && (++at_, true); }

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

  char escape() {
    const char letter = peek();
    const bool hex = letter == 'x', octal = letter >= '0' && letter <= '7';
    at_ += !octal;
    for (size_t digits = hex ? 2 : octal ? 3 : 0; digits > 0; --digits)
      if (const auto code = parse_integer<uint16_t>(text_.substr(at_, digits), hex ? 16 : 8))
        return at_ = std::min(at_ + digits, text_.size()), static_cast<char>(*code);
    return letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'r' ? '\r' : letter;
  }

  Result<std::string> quoted() {
    std::string text;
    for (; peek() == '"' || peek() == '\''; skip_space()) {
      const Error unclosed = mistake("a string is not closed on its line");
      for (const char quote = text_[at_++]; peek() != quote;) {
        if (at_end() || peek() == '\n') return unclosed;
        const char c = text_[at_++];
        text += c == '\\' && !at_end() ? escape() : c;
      }
      ++at_;
    }
    return text;
  }

  Result<Entry> value(Entry field, bool has_colon, int depth) {
    if (const char closer = accept('{') ? '}' : accept('<') ? '>' : '\0') {
      field.children = SONDE_TRY(fields(&field, closer, depth + 1));
      return field;
    }
    if (!has_colon) return mistake(fmt::format("expected ':' or '{{' after '{}', found {}", field.name, found()));
    field.line = line_;
    field.column = column();
    field.kind = peek() == '"' || peek() == '\'' ? Entry::Kind::kString : Entry::Kind::kWord;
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
