// The options and settings of a table of samples, which report and top share.
#pragma once

#include "sonde/report/report.h"
#include "support/command.h"

namespace sonde::cmd {

// `fields_letter` is that of --fields, or 0.
void declare_table(OptionTable& options, char fields_letter, report::ReportOptions& table);
// `section` is "report" or "top".
void declare_table_settings(SettingTable& settings, std::string_view section, report::ReportOptions& table);
// Whether it says "relative", and not "absolute".
Result<bool> parse_percentage(std::string_view text);

}  // namespace sonde::cmd
