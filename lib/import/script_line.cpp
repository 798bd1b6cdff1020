#include "sonde/import/script_line.h"

#include <algorithm>
#include <array>
#include <span>

#include "sonde/base/text.h"

namespace sonde::importers {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// The least that perf's columns take, with the space before them.
constexpr size_t kIdWidth = 6, kSecondsWidth = 6, kPeriodWidth = 11, kAddressWidth = 17;
constexpr size_t kMostAddressDigits = 16;
constexpr std::string_view kInlinedMark = " (inlined)", kUnknownName = "[unknown]";

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_hex_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool is_decimal(std::string_view text) { return !text.empty() && std::all_of(text.begin(), text.end(), is_digit); }
bool is_hex(std::string_view text) {
  return !text.empty() && text.size() <= kMostAddressDigits && std::all_of(text.begin(), text.end(), is_hex_digit);
}

struct Word {
  std::string_view text;  // empty at the end of the line
  size_t width = 0;       // with the blanks before it

  const char* end() const { return text.data() + text.size(); }
};

Word take_word(std::string_view& rest) {
  size_t begin = 0;
  while (begin < rest.size() && is_blank(rest[begin])) ++begin;
  size_t end = begin;
  while (end < rest.size() && !is_blank(rest[end])) ++end;
  const Word word{rest.substr(begin, end - begin), end};
  rest.remove_prefix(end);
  return word;
}

Word first_word(std::string_view text) { return take_word(text); }

// "12.345678:", in nanoseconds.
std::optional<uint64_t> time_in(std::string_view word) {
  if (!word.ends_with(':') || !is_digit(word[0])) return std::nullopt;
  word.remove_suffix(1);
  const auto seconds = parse_integer<uint64_t>(take_until(word, '.'));
  if (!seconds || *seconds >= UINT64_MAX / kNanosPerSecond || !is_decimal(word)) return std::nullopt;
  uint64_t nanos = *seconds * kNanosPerSecond, unit = kNanosPerSecond;
  for (const char digit : word) {
    unit /= 10;
    nanos += (digit - '0') * unit;
  }
  return nanos;
}

std::optional<int32_t> cpu_in(std::string_view word) {
  constexpr size_t kShortest = std::string_view("[000]").size();
  if (word.size() < kShortest || !word.starts_with('[') || !word.ends_with(']')) return std::nullopt;
  return parse_integer<int32_t>(word.substr(1, word.size() - 2));
}

// "12/34"
std::optional<std::pair<int32_t, int32_t>> id_pair_in(std::string_view word) {
  const auto pid = parse_integer<int32_t>(take_until(word, '/'));
  const auto tid = parse_integer<int32_t>(word);
  return pid && tid ? std::optional(std::pair(*pid, *tid)) : std::nullopt;
}

bool is_numeric_column(std::string_view word) {
  return parse_integer<int64_t>(word) || cpu_in(word) || id_pair_in(word);
}
bool is_event(std::string_view word) { return word.ends_with(':') && std::any_of(word.begin(), word.end(), is_letter); }

bool is_address(const Word& word) {
  constexpr size_t kLongerThanAnyPeriod = 12;
  return is_hex(word.text) && (word.width >= kAddressWidth || word.text.size() >= kLongerThanAnyPeriod);
}

bool is_misc_column(std::string_view word) {
  constexpr size_t kMostLetters = 3;
  return word.size() <= kMostLetters && word.find_first_not_of("KUHGgMESp") == kNowhere;
}

// The columns before the time, the event or the address. They are taken off from the right, and the name is left.
class LeadingColumns {
 public:
  LeadingColumns(std::span<const Word> words, SampleLine& line) : words_(words), line_(line) {}

  void take_period() {
    if (words_.empty() || !is_decimal(last().text)) return;
    const bool follows_ids = words_.size() > 1 && (cpu_in(before_last()) || id_pair_in(before_last()));
    if (!follows_ids && !is_as_wide_as(kPeriodWidth)) return;
    line_.period = parse_integer<uint64_t>(last().text);
    drop();
  }

  // "2024-05-06 07:08:09.123456", and the letters of -F misc.
  void drop_date_and_misc() {
    if (words_.size() > 1 && glob_match("[0-9][0-9]:[0-9][0-9]:[0-9][0-9].*", last().text)) {
      drop();
      drop();
    }
    if (words_.size() > 1 && is_misc_column(last().text) && is_numeric_column(before_last())) drop();
  }

  // `padded` says that the line's other columns are as wide as perf makes them, so that an id would be too.
  void take_thread(bool has_ids, bool padded) {
    if (!words_.empty()) line_.cpu = cpu_in(last().text);
    if (line_.cpu) drop();
    if (has_ids && !words_.empty()) take_ids(padded);
    if (!words_.empty()) line_.comm = std::string_view(words_.front().text.data(), last().end());
  }

 private:
  const Word& last() const { return words_.back(); }
  std::string_view before_last() const { return words_[words_.size() - 2].text; }
  void drop() { words_ = words_.first(words_.size() - 1); }
  // The first column has no space before it.
  bool is_as_wide_as(size_t width) const { return last().width + (words_.size() == 1) >= width; }

  void take_ids(bool padded) {
    constexpr size_t kMostDigitsInNames = 2;
    if (const auto ids = id_pair_in(last().text)) {
      line_.pid = ids->first;
      line_.tid = ids->second;
    } else {
      line_.tid = parse_integer<int32_t>(last().text);
    }
    if (!line_.tid) return;
    if (is_as_wide_as(kIdWidth))
      line_.id_evidence = IdEvidence::kSure;
    else if (padded && last().text.size() <= kMostDigitsInNames)
      line_.id_evidence = IdEvidence::kDoubtful;
    else
      line_.id_evidence = IdEvidence::kLikely;
    drop();
  }

  std::span<const Word> words_;
  SampleLine& line_;
};

// What follows the event. The sampled address is the last, since those of -F addr come before it, but -F phys_addr puts
// a bare one after it.
void read_payload_and_frame(std::string_view tail, SampleLine& line) {
  const bool has_fields = is_tracepoint_name(line.event);
  const char* frame = nullptr;
  bool is_described = false;
  for (std::string_view rest = tail; !rest.empty();) {
    const Word word = take_word(rest);
    if (word.text == "=>" && frame) break;  // where a branch went
    if (!is_hex(word.text) || word.width < kAddressWidth) continue;
    const Word next = first_word(rest);
    if (has_fields && next.text.find('=') != kNowhere) continue;
    const bool described = !next.text.empty() && !is_address(next);
    if (described || !is_described) frame = word.text.data();
    is_described |= described;
  }
  if (!frame && !has_fields && is_hex(first_word(tail).text)) frame = tail.data();
  const size_t split = frame ? frame - tail.data() : tail.size();
  line.payload = trim(tail.substr(0, split));
  line.frame = trim(tail.substr(split));
}

void read_after_time(std::string_view rest, SampleLine& line) {
  std::string_view after_number = rest;
  const Word number = take_word(after_number);
  if (is_decimal(number.text) && (number.width < kAddressWidth || is_event(first_word(after_number).text))) {
    line.period = parse_integer<uint64_t>(number.text);
    rest = after_number;
  }
  if (is_event(first_word(rest).text)) {
    line.event = take_word(rest).text;
    line.event.remove_suffix(1);
  }
  read_payload_and_frame(rest, line);
}

// The parenthesis that the last character closes.
size_t opening_parenthesis(std::string_view text) {
  int depth = 0;
  for (size_t at = text.size(); at > 0; --at) {
    if (text[at - 1] == ')') ++depth;
    if (text[at - 1] == '(') --depth;
    if (depth == 0) return at - 1;
  }
  return kNowhere;
}

// Takes " (OBJECT)" off `text`, with any columns after it. A name may end in parentheses too.
std::string_view take_object(std::string_view& text) {
  size_t open = text.ends_with(')') && text.find(" => ") == kNowhere ? opening_parenthesis(text) : kNowhere;
  size_t close = text.size() - 1;
  if (open == kNowhere || open == 0 || text[open - 1] != ' ') {
    open = std::min(text.find(" (/"), text.find(" (["));
    close = open == kNowhere ? kNowhere : std::min(text.find(") ", open), text.rfind(')'));
    if (close == kNowhere || close < open) return {};
    ++open;
  }
  const std::string_view object = text.substr(open + 1, close - open - 1);
  if (!object.starts_with('/') && !object.starts_with('[') && object.find_first_of(" ,") != kNowhere) return {};
  text = text.substr(0, open);
  return object;
}

std::string_view without_offset(std::string_view text) {
  constexpr std::string_view kStart = "+0x";
  const size_t plus = text.rfind(kStart);
  return plus != kNowhere && is_hex(first_word(text.substr(plus + kStart.size())).text) ? text.substr(0, plus) : text;
}

}  // namespace

bool is_tracepoint_name(std::string_view event) {
  const size_t colon = event.find(':');
  return colon != kNowhere && event.find_first_not_of("ukhIGHpPSDWeb", colon + 1) != kNowhere;
}

SampleLine parse_sample_line(std::string_view line, bool has_ids) {
  constexpr size_t kMostLeadingWords = 16;
  std::array<Word, kMostLeadingWords> words;
  size_t count = 0;
  std::optional<size_t> event_at;
  SampleLine sample;
  for (std::string_view rest = line; count < words.size() && !rest.empty(); ++count) {
    words[count] = take_word(rest);
    sample.time = time_in(words[count].text);
    if (sample.time || is_address(words[count])) break;
    if (!is_event(words[count].text)) continue;
    // A word of a thread's name may end in a colon too, but then it hardly follows a number.
    const bool follows_number = count > 0 && is_numeric_column(words[count - 1].text);
    if (!event_at || follows_number) event_at = count;
    if (follows_number) break;
  }
  const auto after = [&](size_t index) { return line.substr(words[index].end() - line.data()); };

  if (sample.time) {
    const Word& time = words[count];
    const size_t seconds_width = time.width - time.text.size() + time.text.find('.');
    LeadingColumns columns({words.data(), count}, sample);
    columns.drop_date_and_misc();
    columns.take_thread(has_ids, seconds_width >= kSecondsWidth && line.find("  ") != kNowhere);
    read_after_time(after(count), sample);
    return sample;
  }
  count = event_at.value_or(count);
  LeadingColumns columns({words.data(), count}, sample);
  columns.take_period();
  columns.drop_date_and_misc();
  columns.take_thread(has_ids, true);
  if (event_at) {
    sample.event = words[count].text.substr(0, words[count].text.size() - 1);
    read_payload_and_frame(after(count), sample);
  } else if (count < words.size() && !words[count].text.empty()) {
    read_payload_and_frame(count == 0 ? line : after(count - 1), sample);
  }
  return sample;
}

std::optional<FrameLine> parse_frame_line(std::string_view line) {
  constexpr int kHex = 16;
  const auto address = parse_integer<uint64_t>(take_word(line).text, kHex);
  if (!address) return std::nullopt;
  FrameLine frame{.address = *address, .inlined = line.ends_with(kInlinedMark)};
  if (frame.inlined) line.remove_suffix(kInlinedMark.size());
  frame.object = without_offset(take_object(line));
  frame.name = without_offset(trim(line));
  if (frame.object == kUnknownName) frame.object = {};
  if (frame.name == kUnknownName) frame.name = {};
  return frame;
}

bool is_indented_frame(std::string_view line) {
  const Word word = first_word(line);
  return (line.starts_with('\t') || word.width > kAddressWidth) && is_hex(word.text);
}

bool is_bare_frame(std::string_view line) {
  const Word word = take_word(line);
  return is_hex(word.text) && (is_address(word) || !take_object(line).empty());
}

std::optional<SourceLine> parse_source_line(std::string_view line) {
  SourceLine source{.inlined = line.ends_with(kInlinedMark)};
  if (source.inlined) line.remove_suffix(kInlinedMark.size());
  line = trim(line.substr(0, line.find(" (discriminator ")));
  const size_t mark = line.find_last_of(":[+");
  if (mark == kNowhere) return std::nullopt;
  const std::string_view number = line.substr(mark + 1);
  if (line[mark] == '[')
    return number.ends_with(']') && is_hex(number.substr(0, number.size() - 1)) ? std::optional(source) : std::nullopt;
  if (number != "?" && !is_decimal(number)) return std::nullopt;
  if (line[mark] == ':' && !line.starts_with("??")) {
    source.file = line.substr(0, mark);
    source.line = parse_integer<uint32_t>(number).value_or(0);
  }
  return source;
}

}  // namespace sonde::importers
