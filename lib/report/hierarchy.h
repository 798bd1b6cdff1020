// A table with a level for each sort key: report --hierarchy.
#pragma once

#include "sonde/report/table.h"

namespace sonde::report {

// The histogram must have no Children, as those would not add up.
void print_hierarchy(const profile::Histogram& histogram, const ReportStyle& style, Output& out);

}  // namespace sonde::report
