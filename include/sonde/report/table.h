// A histogram as perf's --stdio text, or as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/base/json.h"
#include "sonde/base/output.h"
#include "sonde/profile/histogram.h"

namespace sonde::report {

struct CallGraphStyle {
  enum class Layout { kGraph, kFractal, kFlat, kFolded, kNone };
  enum class Value { kPercent, kPeriod, kCount };

  // perf's -g: "graph,0.5,caller" and the like, in any order.
  Status parse(std::string_view text);
  // Callers come first with Children and callees without, unless the user has said.
  profile::CallOrder order_for(const profile::Histogram& histogram) const;

  Layout layout = Layout::kGraph;
  Value value = Value::kPercent;
  double threshold = 0.5;  // percent
  size_t print_limit = SIZE_MAX;
  std::optional<profile::CallOrder> order;
};

struct ReportStyle {
  CallGraphStyle graph;
  double percent_limit = 0;
  size_t row_limit = SIZE_MAX;
  std::string separator;
  std::string time_ranges;              // for the heading
  std::vector<profile::Field> columns;  // empty for the usual figures, and then the keys
  std::vector<size_t> widths;           // of the first columns; 0 to fit
  bool show_samples = false;
  bool show_period = false;
  bool show_modes = false;  // the shares of the kernel and of user space
  bool show_times = false;  // beside Children and Self
  bool hierarchy = false;
  bool headings = true;
  bool colour = false;
  std::vector<profile::SortKey> elided;  // columns that a filter has made the same in every row
};

// The figures that a table starts with, unless its columns are chosen.
std::vector<profile::Field> usual_figures(const ReportStyle& style, bool children);
// As in perf, a column that a filter has narrowed to one value is left out, unless all would be.
std::vector<profile::SortKey> keys_to_elide(const std::vector<profile::SortKey>& keys, const replay::Filter& filter);
// What the filter allows for that key; empty for anything.
std::span<const std::string> names_in_filter(const replay::Filter& filter, profile::SortKey key);
// How many rows, from the top, are within the limits.
size_t rows_shown(const profile::Histogram& histogram, const ReportStyle& style);
double percent_of(uint64_t part, uint64_t whole);

void print_report_table(const profile::Histogram& histogram, const ReportStyle& style, Output& out);
// An element of the report's "events" array.
void write_report_json(const profile::Histogram& histogram, const ReportStyle& style, JsonWriter& json);

}  // namespace sonde::report
