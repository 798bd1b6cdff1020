#include "text_line.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::timeline {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// No column starts later in a line, and looking no further keeps the work for a long line small.
constexpr size_t kColumnsWidth = 160;
constexpr size_t kLongestTaskName = 16;
constexpr size_t kFewestFlags = 4, kMostFlags = 6;
constexpr size_t kIndentPerCall = 2, kDeepestIndent = 1024;

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const auto* end = std::find_if(text.begin(), text.end(), [](char c) { return c == ' ' || c == '\t'; });
  const std::string_view word(text.begin(), end);
  text.remove_prefix(word.size());
  return word;
}

// "12.345" of a unit that is a power of ten nanoseconds. Digits finer than a nanosecond are dropped.
std::optional<uint64_t> parse_decimal(std::string_view text, uint64_t unit) {
  const auto whole = parse_integer<uint64_t>(take_until(text, '.'));
  if (!whole || *whole > INT64_MAX / unit) return std::nullopt;
  uint64_t nanos = *whole * unit;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return std::nullopt;
    unit /= 10;
    nanos += (digit - '0') * unit;
  }
  return nanos;
}

// "task-12" or "task-12 (  10)"
bool read_task_columns(std::string_view text, EventLine& line) {
  text = trim(text);
  if (const size_t open = text.ends_with(')') ? text.rfind('(') : kNowhere; open != kNowhere) {
    line.tgid = parse_integer<int32_t>(trim(text.substr(open + 1, text.size() - open - 2))).value_or(0);
    text = text.substr(0, open);
  }
  const auto task = parse_task_column(text);
  if (task) line.task = *task;
  // trace-cmd puts an instance's name in front, and no task's name is this long.
  if (const size_t colon = line.task.name.find(": "); line.task.name.size() > kLongestTaskName && colon != kNowhere)
    line.task.name = trim(line.task.name.substr(colon + 1));
  return task.has_value();
}

// `trace-cmd report --ts-diff` puts "(+800)" before the event's name.
std::string_view without_time_step(std::string_view body) {
  if (!body.starts_with("(+") && !body.starts_with("(-")) return body;
  const size_t end = body.find_first_not_of("0123456789", 2);
  return end != kNowhere && body[end] == ')' ? trim(body.substr(end + 1)) : body;
}

// "[flags] 12.345678: body"
bool read_time_columns(std::string_view text, EventLine& line) {
  std::string_view word = take_word(text);
  if (!word.ends_with(':') && word.find("us") == kNowhere) {
    line.flags = word;
    word = take_word(text);
  }
  // The latency format counts microseconds, and has a mark for the delay before its colon.
  if (const size_t unit = word.find("us"); unit != kNowhere) {
    const auto nanos = parse_decimal(word.substr(0, unit), kNanosPerMicro);
    line.time = {nanos.value_or(0), Timestamp::kMicrosecondDecimals};
    line.body = trim(text);
    if (!word.ends_with(':') && line.body.starts_with(':')) line.body = trim(line.body.substr(1));
    return nanos.has_value();
  }
  const auto time = word.ends_with(':') ? parse_timestamp(word.substr(0, word.size() - 1)) : std::nullopt;
  if (time) line.time = *time;
  line.body = without_time_step(trim(text));
  return time.has_value();
}

// "task-12    1d.h2. 345us+: body"
std::optional<EventLine> parse_latency_line(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && text.size() - rest.size() < kColumnsWidth;) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const std::string_view word = take_word(rest);
    const size_t digits = word.find_first_not_of("0123456789");
    if (digits == 0 || digits == kNowhere || word.size() < digits + kFewestFlags) continue;
    const auto cpu = parse_integer<uint16_t>(word.substr(0, digits));
    EventLine line{.cpu = cpu.value_or(0), .flags = word.substr(digits)};
    if (cpu && read_task_columns(before, line) && read_time_columns(rest, line)) return line;
  }
  return std::nullopt;
}

bool read_graph_column(std::string_view column, GraphLine& line) {
  column = trim(column);
  if (const size_t close = column.find(')'); close != kNowhere)
    if (const auto cpu = parse_integer<uint16_t>(column.substr(0, close))) {
      line.cpu = *cpu;
      column = trim(column.substr(close + 1));
    }
  if (column.empty() || column.ends_with("===>") || column.ends_with("====")) return true;
  if (column.ends_with(" us")) {
    column = trim(column.substr(0, column.rfind(' ')));
    const size_t space = column.rfind(' ');
    const auto nanos = parse_decimal(column.substr(space + 1), kNanosPerMicro);
    if (nanos) line.duration = nanos;
    return nanos.has_value();
  }
  if (const auto time = parse_timestamp(column)) {
    line.time = time;
    return true;
  }
  if (const auto task = parse_task_column(column)) {
    line.task = task;
    return true;
  }
  return column.size() <= kMostFlags && column.find(' ') == kNowhere;  // flags
}

bool read_graph_call(std::string_view call, GraphLine& line) {
  using Kind = GraphLine::Kind;
  line.depth =
      static_cast<uint32_t>(std::clamp<size_t>(call.find_first_not_of(' ') / kIndentPerCall, 1, kDeepestIndent) - 1);
  call = trim(call);
  const size_t comment_start = call.find("/*");
  std::string_view comment = comment_start == kNowhere ? std::string_view() : call.substr(comment_start + 2);
  comment = trim(comment.substr(0, comment.rfind("*/")));
  call = trim(call.substr(0, comment_start));
  if (call.empty()) {
    line.kind = comment.empty() ? Kind::kDecoration : Kind::kComment;
    line.text = comment;
    return true;
  }
  if (call == "}") {
    line.kind = Kind::kExit;
    line.text = take_word(comment);
  } else {
    line.kind = call.ends_with('{') ? Kind::kEntry : Kind::kLeaf;
    line.text = call.substr(0, call.find_first_of(" ("));
  }
  if (line.text.find('=') != kNowhere) line.text = {};  // only a return value
  return call == "}" || call.ends_with(") {") || call.ends_with(");");
}

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  const size_t point = text.find('.');
  const auto nanos = point == kNowhere ? parse_integer<uint64_t>(text) : parse_decimal(text, kNanosPerSecond);
  if (!nanos || *nanos > INT64_MAX) return std::nullopt;
  return Timestamp{*nanos, point == kNowhere ? 0 : text.size() - point - 1};
}

std::optional<TaskColumn> parse_task_column(std::string_view text) {
  text = trim(text);
  const size_t dash = text.rfind('-');
  const auto tid = dash == kNowhere ? std::nullopt : parse_integer<int32_t>(text.substr(dash + 1));
  return tid ? std::optional(TaskColumn{text.substr(0, dash), *tid}) : std::nullopt;
}

std::optional<EventLine> parse_event_line(std::string_view text) {
  // A task's name may hold brackets too, so each is tried.
  const std::string_view columns = text.substr(0, kColumnsWidth);
  for (size_t open = columns.find('['); open != kNowhere; open = columns.find('[', open + 1)) {
    const size_t close = columns.find(']', open);
    const auto cpu =
        close == kNowhere ? std::nullopt : parse_integer<uint16_t>(text.substr(open + 1, close - open - 1));
    EventLine line{.cpu = cpu.value_or(0)};
    if (cpu && read_task_columns(text.substr(0, open), line) && read_time_columns(text.substr(close + 1), line))
      return line;
  }
  return parse_latency_line(text);
}

std::optional<GraphLine> parse_graph_line(std::string_view text) {
  const size_t last_bar = text.substr(0, text.find("  /* ")).rfind('|');
  GraphLine line;
  if (last_bar == kNowhere || !read_graph_call(text.substr(last_bar + 1), line)) return std::nullopt;
  // Our own task column is never cut, and a name in it may hold a bar.
  std::string_view columns = text.substr(0, last_bar);
  for (size_t bar = 0; !columns.empty();) {
    bar = columns.find('|', bar);
    if (read_graph_column(columns.substr(0, bar), line)) {
      columns.remove_prefix(bar == kNowhere ? columns.size() : bar + 1);
      bar = 0;
    } else if (bar > kColumnsWidth) {
      return std::nullopt;
    } else {
      ++bar;
    }
  }
  return line;
}

std::optional<GraphSwitch> parse_graph_switch(std::string_view text) {
  const auto cpu = parse_integer<uint16_t>(trim(take_until(text, ')')));
  constexpr std::string_view kArrow = " => ";
  const size_t arrow = cpu ? text.find(kArrow) : kNowhere;
  if (arrow == kNowhere) return std::nullopt;
  const auto from = parse_task_column(text.substr(0, arrow));
  const auto to = parse_task_column(text.substr(arrow + kArrow.size()));
  return from && to ? std::optional(GraphSwitch{cpu.value_or(0), *from, *to}) : std::nullopt;
}

}  // namespace sonde::timeline
