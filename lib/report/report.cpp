#include "sonde/report/report.h"

#include "sonde/base/escape.h"
#include "sonde/report/header.h"

namespace sonde::report {
namespace {

using profile::SortKey;

template <typename Print>
void for_each_table(const profile::Profile& profile, const ReportOptions& options, const Print& print) {
  for (uint32_t event = 0; event < profile.totals().size(); ++event)
    if (profile.totals()[event].samples) print(profile::Histogram(profile, options.histogram(event)));
}

void print_single_values(const ReportOptions& options, Output& out) {
  for (const SortKey key : options.keys)
    if (const std::span<const std::string> names = names_in_filter(options.filter, key); names.size() == 1)
      out.print("# {}: {}\n", profile::sort_key_name(key), printable(names.front()));
}

void print_text(const Origin& origin, const profile::Profile& profile, const ReportOptions& options, Output& out) {
  ReportStyle style = options.style;
  if (options.header)
    out.write(origin.headers);
  else if (style.headings)
    out.write("# To display the perf.data header info, please use --header/--header-only options.\n#\n");
  style.elided = keys_to_elide(options.keys, options.filter);
  if (style.headings) print_single_values(options, out);
  const replay::Losses& losses = origin.losses;
  if (style.headings)
    out.print("#\n# Total Lost Samples: {}{}\n#\n", losses.lost,
              losses.lost_may_be_other_records ? " at most, since these are records of any sort" : "");
  for_each_table(profile, options, [&](const profile::Histogram& table) { print_report_table(table, style, out); });
  if (options.thread_counts) out.write(origin.thread_counts);
}

void add_new_fields(std::span<const profile::Field> more, std::vector<profile::Field>& fields) {
  for (const profile::Field& field : more)
    if (std::ranges::find(fields, field) == fields.end()) fields.push_back(field);
}

bool has_key(const std::vector<profile::Field>& fields) {
  return std::ranges::any_of(fields,
                             [](const profile::Field& field) { return std::holds_alternative<SortKey>(field); });
}

// As in perf, -F replaces the columns and, without -s, the order. -s adds columns after the usual figures, and rows go
// by their weight first unless it gives that a place of its own.
void arrange(ReportOptions& options) {
  using profile::Figure;
  const bool has_own_columns = !options.fields.fields.empty() && !options.fields.adds;
  std::vector<profile::Field> sorted;
  if (options.sorting.adds || (!has_key(options.sorting.fields) && !has_own_columns))
    sorted.assign(options.keys.begin(), options.keys.end());
  add_new_fields(options.sorting.fields, sorted);
  if (options.shaping.parent) add_new_fields({{SortKey::kParent}}, sorted);

  std::vector<profile::Field>& columns = options.style.columns;
  if (!has_own_columns) columns = usual_figures(options.style, options.children);
  add_new_fields(options.fields.fields, columns);
  add_new_fields(sorted, columns);
  if (!options.children) std::erase(columns, profile::Field(Figure::kChildren));
  if (columns.empty()) columns = {Figure::kSelf};

  const auto is_placed = [&](Figure figure) {
    return std::ranges::count(options.sorting.fields, profile::Field(figure)) > 0;
  };
  const bool follows_key =
      !options.sorting.fields.empty() && std::holds_alternative<SortKey>(options.sorting.fields.front());
  if (has_own_columns || (follows_key && (is_placed(Figure::kSelf) || is_placed(Figure::kChildren)))) {
    if (!has_own_columns && options.children && !is_placed(Figure::kChildren)) options.order = {Figure::kChildren};
    add_new_fields(sorted, options.order);
    add_new_fields(options.fields.fields, options.order);
  }
  add_new_fields(options.fields.fields, sorted);
  options.keys.clear();
  for (const profile::Field& field : sorted)
    if (const SortKey* key = std::get_if<SortKey>(&field)) options.keys.push_back(*key);
}

bool names_branches(const profile::FieldList& list) {
  return std::ranges::any_of(list.fields, [](const profile::Field& field) {
    return std::holds_alternative<SortKey>(field) && profile::is_of_branch(std::get<SortKey>(field));
  });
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
  shaping.branches =
      branches.value_or(traits.has_branches && (follows_perf || names_branches(sorting) || names_branches(fields)));
  if (shaping.branches)
    keys = {SortKey::kComm, SortKey::kObjectFrom, SortKey::kSymbolFrom, SortKey::kSymbolTo, SortKey::kCycles};
  if (keys.empty()) keys = traits.only_tracepoints ? std::vector{SortKey::kTrace} : profile::default_sort_keys();
  const bool has_stacks = traits.has_stacks && !shaping.branches;
  children &= has_stacks && !style.hierarchy;
  arrange(*this);
  shaping.labels = sorting.labels.empty() ? fields.labels : sorting.labels;
  if (!shaping.parent && (needs_parent || std::ranges::count(keys, SortKey::kParent) > 0))
    shaping.parent = Pattern::compile("^sys_|^do_page_fault").take();  // perf's
  shaping.parent_is_outermost = style.graph.order ? style.graph.order == profile::CallOrder::kCallerFirst : children;
  if (!has_stacks || (json && !graph_asked_for)) style.graph.layout = CallGraphStyle::Layout::kNone;
  style.show_times = charges_waiters() && (fields.fields.empty() || fields.adds);
  profile::ProfileOptions keep{
      .stacks = children || charges_waiters() || style.graph.layout != CallGraphStyle::Layout::kNone,
      .threads = !filter.pids.empty() || !filter.tids.empty(),
      .group_unnamed = group_unnamed.value_or(!json && style.separator.empty() && !follows_perf),
      .shaping = shaping};
  profile::keep_for_keys(keys, keep);
  if (needs_parent) profile::keep_for_keys({{SortKey::kParent}}, keep);
  return keep;
}

profile::HistogramOptions ReportOptions::histogram(uint32_t event) const {
  return {event, keys, children, filter, relative, needs_parent, full_source_paths, order, style.percent_limit};
}

bool ReportOptions::needs_text() const {
  return !style.separator.empty() || header || thread_counts || style.hierarchy || style.show_modes ||
         !style.widths.empty() || !fields.fields.empty();
}

bool ReportOptions::leaves_order_open() const {
  return order.empty() && std::ranges::count(sorting.fields, profile::Field(profile::Figure::kChildren)) == 0;
}

void write_report(const Origin& origin, const profile::Profile& profile, const ReportOptions& options, Output& out) {
  if (options.json)
    write_json(origin, profile, options, out);
  else
    print_text(origin, profile, options, out);
}

}  // namespace sonde::report
