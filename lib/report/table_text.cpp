#include <algorithm>
#include <mutex>

#include "call_graph.h"
#include "sonde/base/append.h"
#include "sonde/base/pipeline.h"
#include "sonde/base/text.h"
#include "sonde/report/table.h"

namespace sonde::report {
namespace {

using profile::SortKey;

constexpr size_t kShareWidth = 8, kCountWidth = 12, kThreadHeadingWidth = 15;

// perf rounds down: "4K".
std::string abbreviated_count(uint64_t count) {
  constexpr uint64_t kStep = 1000;
  const char* unit = " KMG";
  for (; count > kStep && unit[1]; count /= kStep) ++unit;
  return fmt::format("{}{}", count, *unit);
}

// "0x0000000000001a2b", or for 0 sixteen zeros, as C's %#.16x has it. Half of a report's rows may be these.
void append_address(uint64_t address, std::string& out) {
  constexpr size_t kDigits = 16;
  if (address) out += "0x";
  append_number(out, address, {.width = kDigits, .fill = '0', .base = 16});
}

class TablePrinter {
 public:
  TablePrinter(const profile::Histogram& histogram, const ReportStyle& style)
      : histogram_(histogram), style_(style), frames_(histogram.profile().frames()) {
    if (histogram.options().children) figures_ = {{"Children", kShareWidth}, {"Self", kShareWidth}};
    if (style.show_samples) figures_.push_back({"Samples", kCountWidth});
    if (style.show_period) figures_.push_back({"Period", kCountWidth});
    const auto& keys = histogram.options().keys;
    for (size_t index = 0; index < keys.size(); ++index) {
      if (std::find(style.elided.begin(), style.elided.end(), keys[index]) != style.elided.end()) continue;
      std::string heading(profile::sort_key_heading(keys[index]));
      // The colons line up.
      if (heading.ends_with(":Command")) heading = fmt::format("{:>{}}", heading, kThreadHeadingWidth);
      columns_.push_back({heading, heading.size(), index});
    }
    widen_columns();
  }

  void print_headings(Output& out) const {
    out.print("# Samples: {} of event '{}'\n# Event count (approx.): {}\n#\n",
              abbreviated_count(histogram_.total().samples),
              printable(histogram_.profile().events()[histogram_.options().event].name), histogram_.total().period);
    std::vector<std::string> headings, dots;
    for (const Column& figure : figures_) headings.push_back(fmt::format("{:>{}}", figure.heading, figure.width));
    for (const Column& column : columns_) headings.push_back(fmt::format("{:<{}}", column.heading, column.width));
    dots.reserve(headings.size());
    for (const std::string& heading : headings) dots.emplace_back(heading.size(), '.');
    out.print("# {}\n", join(headings, gap()));
    if (style_.separator.empty()) out.print("# {}\n#\n", join(dots, gap()));
  }

  // Safe to call for several stretches at once.
  void append_rows(size_t begin, size_t end, std::string& out) const {
    const std::vector<profile::Row>& rows = histogram_.rows();
    const auto weights = [&](size_t row) { return std::tie(rows[row].children, rows[row].self, rows[row].samples); };
    std::string figures;
    for (size_t index = begin; index < end; ++index) {
      // The long tail of a report has the same figures row after row.
      if (index == begin || weights(index) != weights(index - 1)) figures = figures_of(rows[index]);
      out += figures;
      for (const Column& column : columns_) {
        const size_t start = out.size();
        append_cell(rows[index], column.key_index, out);
        if (&column != &columns_.back() || !style_.separator.empty()) out.resize(start + column.width, ' ');
        out += gap();
      }
      out.resize(out.size() - gap().size());
      out += '\n';
      append_call_graph(histogram_, index, style_, out);
    }
  }

 private:
  struct Column {
    std::string heading;
    size_t width;
    size_t key_index = 0;
  };

  std::string_view gap() const { return style_.separator.empty() ? std::string_view("  ") : style_.separator; }

  void widen_columns() {
    std::mutex mutex;
    parallel_runs(histogram_.rows().size(), [&](size_t begin, size_t end) {
      std::string cell;
      for (Column& column : columns_) {
        size_t width = 0;
        for (size_t row = begin; row < end; ++row) {
          cell.clear();
          append_cell(histogram_.rows()[row], column.key_index, cell);
          width = std::max(width, cell.size());
        }
        const std::lock_guard lock(mutex);
        column.width = std::max(column.width, width);
      }
    });
  }

  std::string figures_of(const profile::Row& row) const {
    std::string text = style_.separator.empty() ? "  " : "";
    const auto add_figure = [&](const std::string& figure, size_t width, double percent) {
      const std::string padded =
          style_.separator.empty() ? fmt::format("{:>{}}", figure, width) : fmt::format(" {:<{}}", figure, width - 1);
      text.append(coloured_percent(padded, percent, style_.colour)).append(gap());
    };
    const auto add_share = [&](uint64_t period) {
      const double percent = percent_of(period, histogram_.total().period);
      add_figure(fmt::format("{:.2f}%", percent), kShareWidth, percent);
    };
    if (histogram_.options().children) add_share(row.children);
    add_share(row.self);
    if (style_.show_samples) add_figure(std::to_string(row.samples), kCountWidth, 0);
    if (style_.show_period) add_figure(std::to_string(row.self), kCountWidth, 0);
    return text;
  }

  void append_cell(const profile::Row& row, size_t key_index, std::string& out) const {
    const size_t start = out.size();
    if (histogram_.options().keys[key_index] == SortKey::kSymbol) {
      const replay::Frame& frame = frames_[row.frame];
      const replay::Function& function = frames_.function(frame.function);
      out += function.mark(frame.kernel);
      if (function.resolved())
        append_label(function, out);
      else
        append_address(function.unnamed_offset, out);
    } else {
      append_printable(out, row.cells[key_index]);
    }
    // As in perf, the separator never appears inside a field.
    if (!style_.separator.empty()) std::replace(out.begin() + start, out.end(), style_.separator[0], '.');
  }

  const profile::Histogram& histogram_;
  const ReportStyle& style_;
  const replay::Frames& frames_;
  std::vector<Column> figures_ = {{"Overhead", kShareWidth}}, columns_;
};

// Where a job that starts at `begin` ends. A heavy row, whose call tree takes long, is one by itself.
size_t end_of_job(const profile::Histogram& histogram, size_t begin, size_t count) {
  constexpr size_t kMostRows = 1024;
  constexpr uint64_t kJobsInTotal = 20;
  uint64_t room = histogram.total().period / kJobsInTotal;
  size_t end = begin + 1;
  for (; end < std::min(count, begin + kMostRows) && histogram.rows()[end].children <= room; ++end)
    room -= histogram.rows()[end].children;
  return end;
}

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
  struct Job {
    size_t begin, end;
    std::string text;
  };
  const TablePrinter table(histogram, style);
  if (style.headings) table.print_headings(out);
  const size_t count = rows_shown(histogram, style);
  // One row's tree can take as long as a hundred others, which must not have to wait for it.
  constexpr unsigned kJobsInHand = 128;
  PipelineSize size;
  if (size.workers > 1) size.slots = std::max(size.slots, kJobsInHand);
  std::vector<Job> jobs(size.slots);
  size_t next_row = 0;
  const auto fill = [&](unsigned slot) {
    if (next_row == count) return false;
    jobs[slot].begin = next_row;
    jobs[slot].end = end_of_job(histogram, next_row, count);
    next_row = jobs[slot].end;
    return true;
  };
  const auto work = [&](unsigned slot, unsigned /*worker*/) {
    table.append_rows(jobs[slot].begin, jobs[slot].end, jobs[slot].text);
  };
  const auto commit = [&](unsigned slot) {
    out.write(jobs[slot].text);
    std::string().swap(jobs[slot].text);  // gives its memory back
    return !out.failed();
  };
  run_pipeline(size, {fill, work, commit});
  out.write("\n\n");
}

}  // namespace sonde::report
