// The call chains under a row of the report, in each of perf's layouts.
#pragma once

#include <string>

#include "sonde/report/table.h"

namespace sonde::report {

// Printable, with " (inlined)" where that holds.
void append_label(const replay::Function& function, std::string& out);
std::string coloured_percent(std::string text, double percent, bool colour);
uint64_t least_period_shown(const profile::Histogram& histogram, const CallGraphStyle& style);

// Safe to call for several rows at once.
void append_call_graph(const profile::Histogram& histogram, size_t row, const ReportStyle& style, std::string& out);

}  // namespace sonde::report
