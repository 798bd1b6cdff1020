// The table in perf's layouts, or as JSON.
#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"
#include "sonde/lock/table.h"

namespace sonde::lock {
namespace {

struct FigureColumn {
  std::string_view key, heading;
  size_t width;
};

// By Figure.
constexpr FigureColumn kFigureColumns[] = {{"contended", "contended", 10},
                                           {"wait_total", "total wait", 12},
                                           {"wait_max", "max wait", 12},
                                           {"wait_min", "min wait", 12},
                                           {"avg_wait", "avg wait", 12}};

constexpr size_t kStacksShown = 3;

const FigureColumn& column_of(Figure figure) { return kFigureColumns[static_cast<size_t>(figure)]; }

std::string time_text(uint64_t nanos) {
  constexpr uint64_t kMinute = 60 * kNanosPerSecond;
  constexpr std::pair<uint64_t, std::string_view> kUnits[] = {
      {60 * kMinute, "h "}, {kMinute, "m "}, {kNanosPerSecond, "s "}, {kNanosPerMilli, "ms"}, {kNanosPerMicro, "us"}};
  for (const auto& [size, unit] : kUnits)
    if (nanos >= size) return fmt::format("{:.2f} {}", static_cast<double>(nanos) / static_cast<double>(size), unit);
  return fmt::format("{} ns", nanos);
}

template <typename Key>
std::vector<std::pair<Key, Waits>> longest_first(const std::map<Key, Waits>& stacks) {
  std::vector<std::pair<Key, Waits>> sorted(stacks.begin(), stacks.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second.total; });
  return sorted;
}

class TableWriter {
 public:
  TableWriter(const Table& table, const replay::Frames& frames, const TableStyle& style, Output& out)
      : table_(table), frames_(frames), style_(style), out_(out), rows_(table.sorted(style.order)) {
    rows_.resize(std::min(rows_.size(), style.most_rows));
  }

  void print_columns() const {
    if (style_.has_heading) {
      for (const Figure figure : style_.columns)
        out_.print("{:>{}} ", column_of(figure).heading, column_of(figure).width);
      const auto [first, second] = headings();
      out_.print("{:>{}}   {}\n\n", first, label_width(), second);
    }
    for (const Row* row : rows_) {
      print_figures(row->waits);
      out_.print("{:>{}}   {}", label_of(*row), label_width(), printable(row->name));
      if (style_.view == View::kLock) out_.print(" ({})", row->type);
      if (style_.view == View::kLock && row->id) out_.print(" in {}", row->id);
      out_.write("\n");
      if (style_.has_stacks) print_stacks(*row);
    }
    if (table_.others().count == 0) return;
    print_figures(table_.others());
    out_.print("{:>{}}   (others, which found no room: raise -M)\n", "", label_width());
  }

  void print_separated() const {
    const std::string gap = style_.separator + ' ';
    if (style_.has_heading) {
      out_.write("# output: ");
      for (const Figure figure : style_.columns) out_.print("{}{}", column_of(figure).heading, gap);
      const auto [first, second] = headings();
      out_.print("{}{}{}{}\n", first, gap, second, style_.view == View::kLock ? gap + "type" : "");
    }
    for (const Row* row : rows_) print_separated_row(*row, gap);
    if (table_.others().count) print_separated_row({.name = "(others)", .waits = table_.others()}, gap);
  }

  void write_json(uint64_t lost) const {
    JsonWriter json(out_);
    json.begin_object().field("lost", lost).key("rows").begin_array();
    for (const Row* row : rows_) write_row(*row, json);
    write_waits(table_.others(), json.end_array().key("others").begin_object());
    json.end_object().end_object();
    out_.write("\n");
  }

 private:
  std::pair<std::string_view, std::string_view> headings() const {
    if (style_.view == View::kCaller) return {"type", "caller"};
    if (style_.view == View::kLock) return {"address", "symbol"};
    return {"pid", style_.view == View::kWaiter ? "comm" : "owner"};
  }

  size_t label_width() const {
    constexpr size_t kUsualWidth = 12, kAddressWidth = 18;
    return style_.view == View::kLock ? kAddressWidth : kUsualWidth;
  }

  std::string label_of(const Row& row) const {
    if (style_.view == View::kCaller) return std::string(row.type);
    return style_.view == View::kLock ? fmt::format("{:016x}", row.address) : std::to_string(row.id);
  }

  std::span<const replay::FunctionId> shown(const Functions& stack) const {
    return std::span(stack).first(std::min(stack.size(), style_.most_frames));
  }

  void print_figures(const Waits& waits) const {
    for (const Figure figure : style_.columns)
      out_.print("{:>{}} ", figure == Figure::kCount ? std::to_string(waits.count) : time_text(waits.figure(figure)),
                 column_of(figure).width);
  }

  void print_separated_row(const Row& row, std::string_view gap) const {
    for (const Figure figure : style_.columns) out_.print("{}{}", row.waits.figure(figure), gap);
    std::string name = printable(row.name);
    for (size_t at = 0; (at = name.find(style_.separator, at)) != name.npos; ++at)
      name.replace(at, style_.separator.size(), ".");
    out_.print("{}{}{}", label_of(row), gap, name);
    if (style_.view == View::kLock) out_.print("{}{}", gap, row.type);
    out_.write("\n");
  }

  void print_stack(const Waits& waits, std::string_view what, const Functions& stack) const {
    out_.print("\t\t{} wait{}, {}, {}\n", waits.count, waits.count == 1 ? "" : "s", trim(time_text(waits.total)), what);
    for (const replay::FunctionId function : shown(stack))
      out_.print("\t\t\t{}\n", printable(frames_.function(function).name));
  }

  void print_stacks(const Row& row) const {
    const auto waiters = longest_first(row.waiters);
    for (const auto& [stack, waits] : std::span(waiters).first(std::min(waiters.size(), kStacksShown)))
      print_stack(waits, "in", stack);
    if (waiters.size() > kStacksShown) out_.print("\t\tand {} more stacks of waiters\n", waiters.size() - kStacksShown);
    const auto releasers = longest_first(row.releasers);
    for (const auto& [who, waits] : std::span(releasers).first(std::min(releasers.size(), kStacksShown)))
      print_stack(waits, fmt::format("released by {}{} in", printable(who.comm), who.is_traced ? "" : " (not traced)"),
                  who.stack);
    if (releasers.size() > kStacksShown)
      out_.print("\t\tand {} more stacks of releasers\n", releasers.size() - kStacksShown);
    out_.write("\n");
  }

  static void write_waits(const Waits& waits, JsonWriter& json) {
    json.field("waits", waits.count).field("total_ns", waits.total);
    json.field("min_ns", waits.figure(Figure::kLeast)).field("max_ns", waits.most);
  }

  void write_stack(const Functions& stack, const Waits& waits, JsonWriter& json) const {
    write_waits(waits, json);
    json.key("stack").begin_array();
    for (const replay::FunctionId function : shown(stack)) json.value(frames_.function(function).name);
    json.end_array();
  }

  void write_row(const Row& row, JsonWriter& json) const {
    json.begin_object();
    if (style_.view == View::kCaller)
      json.field("type", row.type).field("caller", row.name);
    else if (style_.view == View::kLock)
      json.field("type", row.type).field("address", fmt::format("{:#x}", row.address)).field("symbol", row.name);
    else
      json.field("tid", row.id).field("comm", row.name);
    if (style_.view == View::kLock && row.id) json.field("pid", row.id);
    write_waits(row.waits, json);
    json.key("waiters").begin_array();
    for (const auto& [stack, waits] : longest_first(row.waiters)) {
      write_stack(stack, waits, json.begin_object());
      json.end_object();
    }
    json.end_array().key("releasers").begin_array();
    for (const auto& [who, waits] : longest_first(row.releasers)) {
      write_stack(who.stack, waits, json.begin_object().field("comm", who.comm).field("traced", who.is_traced));
      json.end_object();
    }
    json.end_array().end_object();
  }

  const Table& table_;
  const replay::Frames& frames_;
  const TableStyle& style_;
  Output& out_;
  std::vector<const Row*> rows_;
};

}  // namespace

Result<Figure> parse_figure(std::string_view name) {
  const FigureColumn* found = std::ranges::find(kFigureColumns, name, &FigureColumn::key);
  if (found != std::end(kFigureColumns)) return static_cast<Figure>(found - kFigureColumns);
  return usage_error("there is no field '{}'", name)
      .with_hint("use contended, wait_total, wait_max, wait_min or avg_wait");
}

void print_table(const Table& table, const replay::Frames& frames, const TableStyle& style, Output& out) {
  const TableWriter writer(table, frames, style, out);
  if (style.separator.empty())
    writer.print_columns();
  else
    writer.print_separated();
}

void write_table_json(const Table& table, const replay::Frames& frames, const TableStyle& style, uint64_t lost,
                      Output& out) {
  TableWriter(table, frames, style, out).write_json(lost);
}

}  // namespace sonde::lock
