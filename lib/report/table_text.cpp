#include <algorithm>

#include "call_graph.h"
#include "hierarchy.h"
#include "sonde/base/pipeline.h"
#include "sonde/base/text.h"
#include "sonde/report/columns.h"
#include "sonde/report/table.h"

namespace sonde::report {
namespace {

// perf rounds down: "4K".
std::string abbreviated_count(uint64_t count) {
  constexpr uint64_t kStep = 1000;
  const char* unit = " KMG";
  for (; count > kStep && unit[1]; count /= kStep) ++unit;
  return fmt::format("{}{}", count, *unit);
}

void print_totals(const profile::Histogram& histogram, const ReportStyle& style, Output& out) {
  const profile::Event& event = histogram.profile().events()[histogram.options().event];
  out.print("# Samples: {} of event '{}'", abbreviated_count(histogram.total().samples), printable(event.name));
  if (!style.time_ranges.empty()) out.print(" (time slices: {})", printable(style.time_ranges));
  out.print("\n# Event count (approx.): {}\n", histogram.total().period);
  if (style.show_times) out.print("# Time of all threads: {}\n", event.format(histogram.total().period));
  out.write("#\n");
}

class TablePrinter {
 public:
  TablePrinter(const profile::Histogram& histogram, const ReportStyle& style)
      : histogram_(histogram), style_(style), columns_(histogram, style) {}

  void print_headings(Output& out) const {
    std::vector<std::string> headings, dots;
    for (const Columns::Column& column : columns_.all()) {
      headings.push_back(columns_.padded_heading(column));
      dots.emplace_back(headings.back().size(), '.');
    }
    out.print("# {}\n", join(headings, columns_.gap()));
    if (style_.separator.empty()) out.print("# {}\n#\n", join(dots, columns_.gap()));
  }

  // Safe to call for several stretches at once.
  void append_rows(size_t begin, size_t end, std::string& out) const {
    const std::vector<profile::Row>& rows = histogram_.rows();
    const auto weights = [&](size_t row) {
      return std::tie(rows[row].children, rows[row].self, rows[row].samples, rows[row].in_kernel);
    };
    const std::span<const Columns::Column> all = columns_.all();
    const size_t leading = std::ranges::find_if_not(all, &Columns::Column::is_figure) - all.begin();
    std::string figures;
    for (size_t index = begin; index < end; ++index) {
      // The long tail of a report has the same figures row after row.
      if (index == begin || weights(index) != weights(index - 1)) {
        figures = style_.separator.empty() ? "  " : "";
        append_cells(rows[index], all.first(leading), figures);
      }
      out += figures;
      append_cells(rows[index], all.subspan(leading), out);
      out.resize(out.size() - columns_.gap().size());
      out += '\n';
      append_call_graph(histogram_, index, style_, out);
    }
  }

 private:
  void append_cells(const profile::Row& row, std::span<const Columns::Column> columns, std::string& out) const {
    for (const Columns::Column& column : columns) {
      const size_t start = out.size();
      columns_.append(row, column, out);
      const bool is_padded = &column != &columns_.all().back() || !style_.separator.empty();
      if (is_padded && !column.is_figure()) out.resize(start + column.width, ' ');
      out += columns_.gap();
    }
  }

  const profile::Histogram& histogram_;
  const ReportStyle& style_;
  const Columns columns_;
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
  if (style.headings) print_totals(histogram, style, out);
  if (style.hierarchy) return print_hierarchy(histogram, style, out);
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
