// stat's three layouts, which are perf's: text, separated values, and a JSON object to a line.
#pragma once

#include <string>

#include "sonde/base/output.h"
#include "sonde/stat/counts.h"

namespace sonde::counting {

struct Style {
  enum class Format { kText, kSeparated, kJson };

  Format format = Format::kText;
  std::string separator;
  bool group_digits = false;
  bool marks_summary = false;  // separated totals start with "summary", where the intervals have their times
  bool lists_runs = false;
  bool hides_idle_threads = false;
  std::string title;  // what was counted: "'ls -l'", "process id '12'"
};

void print_table(const Table& table, const Style& style, Output& out);
// The line above a series of intervals. Only text has one.
void print_interval_heading(Aggregation aggregation, const Style& style, Output& out);

}  // namespace sonde::counting
