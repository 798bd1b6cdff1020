#include "sonde/report/report.h"

#include "sonde/base/escape.h"
#include "sonde/report/header.h"

namespace sonde::report {
namespace {

using profile::SortKey;

template <typename Print>
void for_each_table(const profile::Profile& profile, const ReportOptions& options, const Print& print) {
  for (uint32_t event = 0; event < profile.totals().size(); ++event)
    if (profile.totals()[event].samples)
      print(profile::Histogram(profile, {event, options.keys, options.children, options.filter}));
}

std::span<const std::string> names_in_filter(const replay::Filter& filter, SortKey key) {
  if (key == SortKey::kComm) return filter.comms;
  if (key == SortKey::kObject) return filter.objects;
  if (key == SortKey::kSymbol) return filter.symbols;
  return {};
}

// As in perf, a column that a filter has narrowed to one value moves into the heading.
std::vector<SortKey> elide_columns(const ReportOptions& options, Output& out) {
  std::vector<SortKey> elided;
  for (const SortKey key : options.keys) {
    const std::span<const std::string> names = names_in_filter(options.filter, key);
    if (names.size() != 1) continue;
    elided.push_back(key);
    if (options.style.headings) out.print("# {}: {}\n", profile::sort_key_name(key), printable(names.front()));
  }
  if (elided.size() == options.keys.size()) elided.clear();
  return elided;
}

void print_text(const Origin& origin, const profile::Profile& profile, const ReportOptions& options, Output& out) {
  ReportStyle style = options.style;
  if (options.header)
    out.write(origin.headers);
  else if (style.headings)
    out.write("# To display the perf.data header info, please use --header/--header-only options.\n#\n");
  style.elided = elide_columns(options, out);
  const replay::Losses& losses = origin.losses;
  if (style.headings)
    out.print("#\n# Total Lost Samples: {}{}\n#\n", losses.lost,
              losses.lost_may_be_other_records ? " at most, since these are records of any sort" : "");
  for_each_table(profile, options, [&](const profile::Histogram& table) { print_report_table(table, style, out); });
}

void write_json(const Origin& origin, const profile::Profile& profile, const ReportOptions& options, Output& out) {
  JsonWriter json(out);
  write_header_json(origin.metadata, json.begin_object().key("header"));
  replay::write_shortcomings_json(origin.losses, profile::unnamed_code(profile), profile.notices(), json);
  json.key("events").begin_array();
  for_each_table(profile, options,
                 [&](const profile::Histogram& table) { write_report_json(table, options.style, json); });
  json.end_array().end_object();
  out.write("\n");
}

}  // namespace

profile::ProfileOptions ReportOptions::settle(const SampleTraits& traits) {
  if (keys.empty()) keys = traits.only_tracepoints ? std::vector{SortKey::kTrace} : profile::default_sort_keys();
  children &= traits.has_stacks;
  if (!traits.has_stacks || (json && !graph_asked_for)) style.graph.layout = CallGraphStyle::Layout::kNone;
  profile::ProfileOptions keep{.stacks = children || style.graph.layout != CallGraphStyle::Layout::kNone,
                               .threads = !filter.pids.empty() || !filter.tids.empty(),
                               .group_unnamed = group_unnamed.value_or(!json && style.separator.empty())};
  profile::keep_for_keys(keys, keep);
  return keep;
}

void write_report(const Origin& origin, const profile::Profile& profile, const ReportOptions& options, Output& out) {
  if (options.json)
    write_json(origin, profile, options, out);
  else
    print_text(origin, profile, options, out);
}

}  // namespace sonde::report
