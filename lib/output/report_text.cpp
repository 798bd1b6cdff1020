#include <algorithm>

#include "call_graph.h"
#include "sonde/base/escape.h"
#include "sonde/base/parallel.h"
#include "sonde/base/text.h"
#include "sonde/output/report.h"

namespace sonde::output {
namespace {

using profile::SortKey;

// perf rounds down: "4K".
std::string abbreviated_count(uint64_t count) {
  const char* unit = " KMG";
  for (; count > 1000 && unit[1]; count /= 1000) ++unit;
  return fmt::format("{}{}", count, *unit);
}

class TablePrinter {
 public:
  TablePrinter(const profile::Histogram& histogram, const ReportStyle& style)
      : histogram_(histogram), style_(style), frames_(histogram.profile().frames()) {
    if (histogram.options().children) figures_ = {{"Children", 8}, {"Self", 8}};
    if (style.show_samples) figures_.push_back({"Samples", 12});
    if (style.show_period) figures_.push_back({"Period", 12});
    const auto& keys = histogram.options().keys;
    for (size_t index = 0; index < keys.size(); ++index) {
      if (std::find(style.elided.begin(), style.elided.end(), keys[index]) != style.elided.end()) continue;
      std::string heading(profile::sort_key_heading(keys[index]));
      if (heading.ends_with(":Command")) heading = fmt::format("{:>15}", heading);  // the colons line up
      Column column{heading, heading.size(), index};
      for (const profile::Row& row : histogram.rows()) column.width = std::max(column.width, cell(row, index).size());
      columns_.push_back(std::move(column));
    }
    for (replay::FunctionId id = 0; id < frames_.function_count(); ++id)
      labels_.push_back(frame_label(frames_.function(id)));
  }

  void print_headings(Output& out) const {
    out.print(
        "# Samples: {} of event '{}'\n# Event count (approx.): {}\n#\n", abbreviated_count(histogram_.total().samples),
        printable(histogram_.profile().replay().event_name(histogram_.options().event)), histogram_.total().period);
    std::vector<std::string> headings, dots;
    for (const Column& figure : figures_) headings.push_back(fmt::format("{:>{}}", figure.heading, figure.width));
    for (const Column& column : columns_) headings.push_back(fmt::format("{:<{}}", column.heading, column.width));
    dots.reserve(headings.size());
    for (const std::string& heading : headings) dots.emplace_back(heading.size(), '.');
    out.print("# {}\n", join(headings, gap()));
    if (style_.separator.empty()) out.print("# {}\n#\n", join(dots, gap()));
  }

  std::string row_text(size_t index) const {
    const profile::Row& row = histogram_.rows()[index];
    std::string text = style_.separator.empty() ? "  " : "";
    const auto add_figure = [&](const std::string& figure, size_t width, double percent) {
      const std::string padded =
          style_.separator.empty() ? fmt::format("{:>{}}", figure, width) : fmt::format(" {:<{}}", figure, width - 1);
      text.append(coloured_percent(padded, percent, style_.colour)).append(gap());
    };
    const auto add_share = [&](uint64_t period) {
      const double percent = percent_of(period, histogram_.total().period);
      add_figure(fmt::format("{:.2f}%", percent), 8, percent);
    };
    if (histogram_.options().children) add_share(row.children);
    add_share(row.self);
    if (style_.show_samples) add_figure(std::to_string(row.samples), 12, 0);
    if (style_.show_period) add_figure(std::to_string(row.self), 12, 0);
    for (const Column& column : columns_) {
      const std::string content = cell(row, column.key_index);
      const bool padded = &column != &columns_.back() || !style_.separator.empty();
      text.append(content).append(padded ? column.width - content.size() : 0, ' ').append(gap());
    }
    text.replace(text.size() - gap().size(), gap().size(), "\n");
    append_call_graph(histogram_, index, style_, labels_, text);
    return text;
  }

 private:
  struct Column {
    std::string heading;
    size_t width;
    size_t key_index = 0;
  };

  std::string_view gap() const { return style_.separator.empty() ? std::string_view("  ") : style_.separator; }

  std::string cell(const profile::Row& row, size_t key_index) const {
    std::string text = printable(row.cells[key_index]);
    if (histogram_.options().keys[key_index] == SortKey::kSymbol) {
      const replay::Frame& frame = frames_[row.frame];
      const replay::Function& function = frames_.function(frame.function);
      if (!function.resolved()) text = frame.offset ? fmt::format("{:#018x}", frame.offset) : std::string(16, '0');
      text = fmt::format("[{}] {}{}", frame.kernel ? 'k' : '.', text, function.inlined ? " (inlined)" : "");
    }
    // As in perf, the separator never appears inside a field.
    if (!style_.separator.empty()) std::replace(text.begin(), text.end(), style_.separator[0], '.');
    return text;
  }

  const profile::Histogram& histogram_;
  const ReportStyle& style_;
  const replay::Frames& frames_;
  std::vector<Column> figures_ = {{"Overhead", 8}}, columns_;
  std::vector<std::string> labels_;  // by function
};

}  // namespace

double percent_of(uint64_t part, uint64_t whole) {
  return whole ? 100.0 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

size_t rows_shown(const profile::Histogram& histogram, const ReportStyle& style) {
  const auto& rows = histogram.rows();
  const auto shown = [&](const profile::Row& row) {
    return percent_of(row.children, histogram.total().period) >= style.percent_limit;
  };
  return std::min<size_t>(std::partition_point(rows.begin(), rows.end(), shown) - rows.begin(), style.row_limit);
}

void print_report_table(const profile::Histogram& histogram, const ReportStyle& style, Output& out) {
  const TablePrinter table(histogram, style);
  if (style.headings) table.print_headings(out);
  constexpr size_t kRowsAtOnce = 256;
  const size_t count = rows_shown(histogram, style);
  for (size_t first = 0; first < count && !out.failed(); first += kRowsAtOnce) {
    std::vector<std::string> texts(std::min(kRowsAtOnce, count - first));
    parallel_for(texts.size(), [&](size_t index) { texts[index] = table.row_text(first + index); });
    for (const std::string& text : texts) out.write(text);
  }
  out.write("\n\n");
}

}  // namespace sonde::output
