#include "sonde/diff/share_table.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/report/columns.h"

namespace sonde::diff {
namespace {

using Computation = ShareTableOptions::Computation;

class ShareTable {
 public:
  ShareTable(size_t files, const ShareTableOptions& options) : options_(options), totals_(files) {}

  void add(size_t file, const profile::Profile& profile, uint32_t event) {
    profile::HistogramOptions wanted = options_.rows;
    wanted.event = event;
    const profile::Histogram histogram(profile, wanted);
    const report::ReportStyle style{.separator = options_.separator,
                                    .columns = {wanted.keys.begin(), wanted.keys.end()},
                                    .elided = report::keys_to_elide(wanted.keys, wanted.filter)};
    const report::Columns columns(histogram, style);
    totals_[file] = histogram.total().period;
    keys_.resize(columns.all().size());
    for (size_t index = 0; index < keys_.size(); ++index)
      keys_[index] = {columns.all()[index].heading, std::max(keys_[index].width, columns.all()[index].width)};
    for (const profile::Row& row : histogram.rows()) {
      std::vector<std::string> cells;
      for (const report::Columns::Column& column : columns.all()) columns.append(row, column, cells.emplace_back());
      const size_t id = ids_.try_emplace(cells, rows_.size()).first->second;
      if (id == rows_.size()) rows_.push_back({std::move(cells), std::vector<uint64_t>(totals_.size())});
      rows_[id].periods[file] += row.self;
    }
  }

  void print(Output& out) {
    baseline_total_ = totals_[0];
    if (options_.baseline_only) keep_pairs();
    std::ranges::stable_sort(rows_, std::greater(), [this](const Row& row) { return rank_of(row); });
    const std::vector<Column> figures = figure_columns();
    const std::string_view gap = options_.separator.empty() ? std::string_view("  ") : options_.separator;
    std::vector<std::string> headings, dots;
    headings.reserve(figures.size() + keys_.size());
    for (const Column& column : figures) headings.push_back(fmt::format("{:>{}}", column.heading, column.width));
    for (const Column& column : keys_) headings.push_back(fmt::format("{:<{}}", column.heading, column.width));
    dots.reserve(headings.size());
    for (const std::string& heading : headings) dots.emplace_back(heading.size(), '.');
    if (options_.headings) out.print("# {}\n", join(headings, gap));
    if (options_.headings && options_.separator.empty()) out.print("# {}\n#\n", join(dots, gap));
    for (const Row& row : rows_) {
      std::vector<std::string> cells = figures_of(row);
      for (size_t index = 0; index < cells.size(); ++index)
        cells[index] = fmt::format(fmt::runtime(options_.separator.empty() ? "{:>{}}" : "{:<{}}"), cells[index],
                                   figures[index].width);
      for (size_t index = 0; index < keys_.size(); ++index)
        cells.push_back(fmt::format("{:<{}}", row.cells[index], index + 1 < keys_.size() ? keys_[index].width : 0));
      out.print("{}{}\n", options_.separator.empty() ? gap : "", join(cells, gap));
    }
  }

 private:
  struct Column {
    std::string heading;
    size_t width = 0;
  };
  struct Row {
    std::vector<std::string> cells;
    std::vector<uint64_t> periods;  // by file
  };

  // As in perf, the Baseline column is then a share of what is left, and the deltas stay.
  void keep_pairs() {
    const auto is_lone = [](const Row& row) {
      return row.periods[0] == 0 || std::ranges::count(row.periods, uint64_t{0}) + 1 == std::ssize(row.periods);
    };
    for (const Row& row : rows_)
      if (is_lone(row)) baseline_total_ -= row.periods[0];
    std::erase_if(rows_, is_lone);
  }

  double share(const Row& row, size_t file) const { return report::percent_of(row.periods[file], totals_[file]); }

  double computed(const Row& row, size_t file) const {
    const auto before = static_cast<double>(row.periods[0]), after = static_cast<double>(row.periods[file]);
    if (options_.computation == Computation::kRatio) return before > 0 ? after / before : 0;
    if (options_.computation != Computation::kWeightedDifference) return share(row, file) - share(row, 0);
    return before > 0
               ? after * static_cast<double>(options_.new_weight) - before * static_cast<double>(options_.old_weight)
               : 0;
  }

  // Rows that the ordering file lacks come last.
  std::tuple<bool, double, uint64_t> rank_of(const Row& row) const {
    const size_t file = options_.order;
    if (file == 0 || row.periods[file] == 0) return {file == 0, 0, row.periods[0]};
    const double value = computed(row, file);
    return {true, options_.computation == Computation::kAbsoluteDelta ? std::abs(value) : value, row.periods[0]};
  }

  std::vector<Column> figure_columns() const {
    constexpr size_t kShare = 7, kNumber = 14, kFormula = 70;
    constexpr std::string_view kHeadings[] = {"Delta", "Delta Abs", "Ratio", "Weighted diff"};  // as in the enum
    std::vector<Column> columns;
    const auto add_column = [&](std::string_view heading, size_t file, size_t width) {
      const std::string text = totals_.size() > 2 ? fmt::format("{}/{}", heading, file) : std::string(heading);
      columns.push_back({text, std::max(width, text.size())});
    };
    add_column("Baseline", 0, kShare);
    if (options_.periods) add_column("Base period", 0, kNumber);
    for (size_t file = 1; file < totals_.size(); ++file) {
      add_column(kHeadings[static_cast<size_t>(options_.computation)], file,
                 options_.computation < Computation::kRatio ? kShare : kNumber);
      if (options_.formulas) add_column("Formula", file, kFormula);
      if (options_.periods) add_column("Period", file, kNumber);
    }
    return columns;
  }

  std::string result_of(const Row& row, size_t file) const {
    const double value = computed(row, file);
    if (options_.computation < Computation::kRatio) return fmt::format("{:+.2f}%", value);
    if (row.periods[0] == 0) return "N/A";
    return options_.computation == Computation::kRatio ? fmt::format("{:.6f}", value) : fmt::format("{:.0f}", value);
  }

  std::string formula_of(const Row& row, size_t file) const {
    const uint64_t before = row.periods[0], after = row.periods[file];
    if (options_.computation == Computation::kRatio) return fmt::format("{} / {}", after, before);
    if (options_.computation == Computation::kWeightedDifference)
      return fmt::format("({} * {}) - ({} * {})", after, options_.new_weight, before, options_.old_weight);
    return fmt::format("({} * 100 / {}) - ({} * 100 / {})", after, totals_[file], before, totals_[0]);
  }

  std::vector<std::string> figures_of(const Row& row) const {
    const double baseline = report::percent_of(row.periods[0], baseline_total_);
    std::vector<std::string> cells = {
        row.periods[0] ? fmt::format("{:.2f}{}", baseline, options_.separator.empty() ? "%" : "") : ""};
    if (options_.periods) cells.push_back(std::to_string(row.periods[0]));
    for (size_t file = 1; file < totals_.size(); ++file) {
      const bool is_there = row.periods[file] != 0;
      cells.push_back(is_there ? result_of(row, file) : "");
      if (options_.formulas) cells.push_back(is_there ? formula_of(row, file) : "");
      if (options_.periods) cells.push_back(is_there ? std::to_string(row.periods[file]) : "");
    }
    return cells;
  }

  const ShareTableOptions& options_;
  std::vector<uint64_t> totals_;  // by file
  uint64_t baseline_total_ = 0;
  std::vector<Column> keys_;
  std::vector<Row> rows_;
  absl::flat_hash_map<std::vector<std::string>, size_t> ids_;
};

}  // namespace

Status ShareTableOptions::parse_computation(std::string_view text) {
  if (text == "delta" || text == "delta-abs" || text == "ratio") {
    computation = text == "delta" ? Computation::kDelta : Computation::kAbsoluteDelta;
    if (text == "ratio") computation = Computation::kRatio;
    return {};
  }
  const bool is_weighted = take_until(text, ':') == "wdiff";
  const auto first = parse_integer<int64_t>(take_until(text, ',')), second = parse_integer<int64_t>(text);
  if (!is_weighted || !first || !second) return fail("it is delta, delta-abs, ratio or wdiff:OLD,NEW");
  computation = Computation::kWeightedDifference;
  old_weight = *first;
  new_weight = *second;
  return {};
}

Status print_share_tables(std::span<const profile::Profile> profiles, const ShareTableOptions& options, Output& out) {
  if (options.order >= profiles.size())
    return usage_error("the order is the number of a file, from 0 to {}", profiles.size() - 1);
  const profile::Profile& baseline = profiles.front();
  for (uint32_t event = 0; event < baseline.events().size(); ++event) {
    if (baseline.totals()[event].period == 0) continue;
    const std::string& name = baseline.events()[event].name;
    if (options.headings)
      out.print("{}# Event '{}'\n#\n", event > baseline.first_sampled_event() ? "\n" : "", printable(name));
    if (options.headings && profiles.size() > 2) {
      out.write("# Data files:\n");
      for (size_t file = 0; file < profiles.size(); ++file)
        out.print("#  [{}] {} {}\n", file, printable(profiles[file].sources().front().name),
                  file == 0 ? "(Baseline)" : "");
      out.write("#\n");
    }
    ShareTable table(profiles.size(), options);
    table.add(0, baseline, event);
    for (size_t file = 1; file < profiles.size(); ++file)
      if (const Result<uint32_t> same = profiles[file].find_event(name)) table.add(file, profiles[file], *same);
    table.print(out);
  }
  return {};
}

}  // namespace sonde::diff
