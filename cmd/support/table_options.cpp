#include "support/table_options.h"

namespace sonde::cmd {
namespace {

Status set_percent_limit(std::string_view text, report::ReportStyle& style) {
  const auto limit = parse_double(text);
  if (!limit || *limit < 0) return fail("'{}' is not a percentage", text);
  style.percent_limit = *limit;
  style.graph.threshold = *limit;
  return {};
}

Result<std::vector<size_t>> parse_widths(std::string_view text) {
  std::vector<size_t> widths;
  for (const std::string_view piece : split(text, ',')) {
    const auto width = parse_integer<uint16_t>(piece);
    if (!width) return fail("'{}' is not a width", piece);
    widths.push_back(*width);
  }
  return widths;
}

}  // namespace

Result<bool> parse_percentage(std::string_view text) {
  if (text != "relative" && text != "absolute") return fail("it is relative or absolute");
  return text == "relative";
}

void declare_table(OptionTable& options, char fields_letter, report::ReportOptions& table) {
  report::ReportStyle& style = table.style;
  options.parsed({'s', "sort", "KEYS", "group by comm, pid, tid, dso, symbol, cpu, srcline, time, cgroup, service..."},
                 table.sorting, profile::parse_fields);
  options.parsed({fields_letter, "fields", "KEYS", "the columns: those keys, overhead, sample, period..."},
                 table.fields, profile::parse_fields);
  options.flag({'H', "hierarchy", "", "a level for each sort key, and no Children"}, style.hierarchy);
  options.flag({0, "children", "", "add up each function's callees (the default with stacks)"}, table.children);
  options.flag({0, "group-unnamed", "", "a row per function of stripped code (the default in text for people)"},
               table.group_unnamed);
  options.flag({'n', "show-nr-samples", "", "add a column of sample counts"}, style.show_samples);
  options.flag({0, "show-total-period", "", "add a column of periods"}, style.show_period);
  options.parsed({'w', "column-widths", "N,...", "the widths of the first columns; 0 to fit"}, style.widths,
                 parse_widths);
  options.value({0, "percent-limit", "PERCENT", "leave out rows and call chains below this share"},
                [&style](std::string_view text) { return set_percent_limit(text, style); });
  options.parsed({0, "percentage", "absolute|relative", "shares are of all samples (the default), or of those shown"},
                 table.relative, parse_percentage);
  options.parsed({0, "ignore-callees", "REGEX", "such a function takes the samples of all that it calls"},
                 table.shaping.ignored_callees, Pattern::compile);
}

void declare_table_settings(SettingTable& settings, std::string_view section, report::ReportOptions& table) {
  report::CallGraphStyle& graph = table.style.graph;
  settings.flag(fmt::format("{}.children", section), table.children);
  if (section == "report") {
    settings.value("report.percent-limit",
                   [&table](std::string_view text) { return set_percent_limit(text, table.style); });
    settings.parsed("report.sort_order", table.sorting, profile::parse_fields);
  }
  for (const char* key : {"call-graph.print-type", "call-graph.order", "call-graph.sort-key", "call-graph.threshold"})
    settings.value(key, [&graph](std::string_view text) { return graph.parse(text); });
  settings.value("call-graph.print-limit",
                 [&graph](std::string_view text) { return graph.parse(fmt::format("{},{}", graph.threshold, text)); });
  settings.parsed("hist.percentage", table.relative, parse_percentage);
  settings.value("ui.show-headers", only_as(true));
  settings.lacks("colors.top colors.medium colors.normal colors.selected colors.jump_arrows colors.addr colors.root");
}

}  // namespace sonde::cmd
