// The call chains under a row of the report, in each of perf's layouts.
#pragma once

#include <string>

#include "sonde/output/report.h"

namespace sonde::output {

// Printable, with " (inlined)" where that holds.
std::string frame_label(const replay::Function& function);
std::string coloured_percent(std::string text, double percent, bool colour);
uint64_t least_period_shown(const profile::Histogram& histogram, const CallGraphStyle& style);

// `labels` has the frame_label() of each function. Safe to call for several rows at once.
void append_call_graph(const profile::Histogram& histogram, size_t row, const ReportStyle& style,
                       const std::vector<std::string>& labels, std::string& out);

}  // namespace sonde::output
