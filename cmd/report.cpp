#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/output/header.h"
#include "sonde/output/report.h"
#include "support/browse.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

using GraphLayout = output::CallGraphStyle::Layout;
using profile::SortKey;

class Report : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options);
    options.flag({0, "stdio", "", "print text, even on a terminal"}, stdio_);
    options.flag({0, "tui", "", "open the browser (the default on a terminal)"}, tui_);
    options.flag({0, "json", "", "print JSON"}, json_);
    options.parsed({'s', "sort", "KEYS", "group by comm, pid, tid, tgid, dso, symbol, cpu, srcline, srcfile or trace"},
                   keys_, profile::parse_sort_keys);
    options.flag({0, "children", "", "add up each function's callees (the default with stacks)"}, children_);
    options.optional_value(
        {'g', "call-graph", "STYLE", "graph, fractal, flat, folded or none; a threshold; caller or callee"},
        [this](std::optional<std::string_view> text) {
          graph_asked_for_ = true;
          return style_.graph.parse(text.value_or(""));
        });
    options.action({'G', "inverted", "", "the same as -g caller"},
                   [this] { style_.graph.order = profile::CallOrder::kCallerFirst; });
    options.flag({'n', "show-nr-samples", "", "add a column of sample counts"}, style_.show_samples);
    options.flag({0, "show-total-period", "", "add a column of periods"}, style_.show_period);
    options.value({0, "percent-limit", "PERCENT", "leave out rows and call chains below this share"},
                  [this](std::string_view text) -> Status {
                    const auto limit = parse_double(text);
                    if (!limit || *limit < 0) return fail("'{}' is not a percentage", text);
                    style_.graph.threshold = style_.percent_limit = *limit;
                    return {};
                  });
    options.text({'t', "field-separator", "SEP", "put SEP between columns"}, style_.separator);
    options.flag({0, "header", "", "print what the file says about the recording first"}, header_);
    options.flag({0, "header-only", "", "print only that"}, header_only_);
    options.flag({0, "stats", "", "count the records by type"}, stats_);
    declare_annotation(options, annotation_);
    input_.declare_wall(options);
    input_.declare_filters(options);
    input_.declare_symbols(options);
    options.parsed({'k', "", "FILE", "the same as --vmlinux"}, input_.replay.search.vmlinux, existing_elf);
    options.action({0, "no-group", "", "a table per event, which is what sonde always prints"}, [] {});
    options.action({0, "no-branch-stack", "", "count sampled addresses, not branches, as sonde always does"}, [] {});
    options.lacks(
        "-b --branch-stack -D --dump-raw-trace -F --fields -I --show-info -m --modules -p --parent -T --threads -U "
        "--hide-unresolved -w --column-widths -x --exclude-other --branch-history --demangle-kernel --disable-order "
        "--full-source-path --group --group-sort-idx --gtk --hierarchy --ignore-callees --ignore-vmlinux --itrace "
        "--mem-mode --mmaps --ns --objdump --percent-type --percentage --prefix --prefix-strip --pretty --raw-trace "
        "--samples --show-cpu-utilization --show-on-off-events --show-ref-call-graph --skip-empty --socket-filter "
        "--stdio-color --stitch-lbr --switch-off --switch-on --symbol-filter --tasks --time-quantum --total-cycles");
    options.allow_options_after_operands();
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    Console& console = invocation.console;
    input_.replay.filter_moments_only = !stats_;
    const auto recording = SONDE_TRY(input_.open());
    if (header_only_ || stats_) return print_facts(*recording, console);

    // A field separator and --header are for text.
    const bool interactive =
        !stdio_ && !json_ && (tui_ || (style_.separator.empty() && !header_ && tui::terminal_is_usable()));
    profile::ProfileOptions keep = settle_options(*recording);
    if (interactive) tui::keep_for_browser(keep);
    const auto profile = SONDE_TRY(input_.load(*recording, keep));
    const std::vector<perfdata::Notice> notices = shortcomings(*recording, profile.get());
    if (json_)
      write_json(*recording, *profile, notices, console.out());
    else if (interactive && !profile->buckets().empty())
      SONDE_TRY(browse(*recording, *profile, browser_options(*profile)));
    else
      print_text(*recording, *profile, console);
    SONDE_TRY(console.finish());
    print_notices(console, notices);
    if (!profile->buckets().empty()) return 0;
    return explain_no_samples(*recording, console);
  }

 private:
  // Fills in perf's defaults, which depend on the recording, and says what the profile has to keep.
  profile::ProfileOptions settle_options(replay::Recording& recording) {
    const auto& events = recording.metadata().events;
    bool stacks = false, only_tracepoints = true;
    for (uint32_t event = 0; event < events.size(); ++event) {
      const perf_event_attr& attr = events[event].attr;
      stacks |= recording.replay().has_stacks(event);
      only_tracepoints &=
          attr.type == PERF_TYPE_TRACEPOINT || (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY);
    }
    if (keys_.empty())
      keys_ = only_tracepoints && !recording.metadata().tracing_data.empty() ? std::vector{SortKey::kTrace}
                                                                             : profile::HistogramOptions().keys;
    children_ &= stacks;
    if (!stacks || (json_ && !graph_asked_for_)) style_.graph.layout = GraphLayout::kNone;
    const replay::Filter& filter = input_.replay.filter;
    profile::ProfileOptions options{.stacks = children_ || style_.graph.layout != GraphLayout::kNone,
                                    .threads = !filter.pids.empty() || !filter.tids.empty()};
    profile::keep_for_keys(keys_, options);
    return options;
  }

  tui::BrowserOptions browser_options(const profile::Profile& profile) const {
    return {.histogram = {first_sampled_event(profile), keys_, children_, input_.replay.filter},
            .order = style_.graph.order,
            .row_limit = style_.percent_limit,
            .chain_limit = style_.graph.threshold,
            .show_samples = style_.show_samples,
            .show_periods = style_.show_period,
            .annotation = annotation_};
  }

  template <typename Print>
  void for_each_table(const profile::Profile& profile, const Print& print) const {
    for (uint32_t event = 0; event < profile.totals().size(); ++event)
      if (profile.totals()[event].samples)
        print(profile::Histogram(profile, {event, keys_, children_, input_.replay.filter}));
  }

  // As in perf, a column that a filter has narrowed to one value moves into the heading.
  void elide_columns(Output& out) {
    const replay::Filter& filter = input_.replay.filter;
    for (const SortKey key : keys_) {
      const auto* names = key == SortKey::kComm     ? &filter.comms
                          : key == SortKey::kObject ? &filter.objects
                          : key == SortKey::kSymbol ? &filter.symbols
                                                    : nullptr;
      if (!names || names->size() != 1) continue;
      style_.elided.push_back(key);
      if (style_.headings) out.print("# {}: {}\n", profile::sort_key_name(key), printable(names->front()));
    }
    if (style_.elided.size() == keys_.size()) style_.elided.clear();
  }

  void print_text(replay::Recording& recording, const profile::Profile& profile, Console& console) {
    console.start_pager();
    Output& out = console.out();
    style_.colour = console.colour();
    style_.headings = !console.quiet;
    if (header_)
      output::print_header(recording, out);
    else if (style_.headings)
      out.write("# To display the perf.data header info, please use --header/--header-only options.\n#\n");
    elide_columns(out);
    if (style_.headings) out.print("#\n# Total Lost Samples: {}\n#\n", recording.replay().losses().lost);
    for_each_table(profile, [&](const profile::Histogram& table) { output::print_report_table(table, style_, out); });
  }

  void write_json(replay::Recording& recording, const profile::Profile& profile,
                  const std::vector<perfdata::Notice>& notices, Output& out) {
    JsonWriter json(out);
    output::write_header_json(recording, json.begin_object().key("header"));
    write_shortcomings_json(recording, profile, notices, json);
    json.key("events").begin_array();
    for_each_table(profile, [&](const profile::Histogram& table) { output::write_report_json(table, style_, json); });
    json.end_array().end_object();
    out.write("\n");
  }

  Result<int> print_facts(replay::Recording& recording, Console& console) const {
    output::RecordCounter counter;
    if (stats_) SONDE_TRY(recording.play(counter));
    if (json_) {
      JsonWriter json(console.out());
      output::write_header_json(recording, json.begin_object().key("header"));
      if (stats_) counter.write_json(recording, json);
      json.end_object();
      console.out().write("\n");
    } else {
      if (header_ || header_only_) output::print_header(recording, console.out());
      if (stats_) counter.print(recording, console.out());
    }
    SONDE_TRY(console.finish());
    print_notices(console, shortcomings(recording, nullptr));
    return 0;
  }

  InputOptions input_;
  output::ReportStyle style_;
  std::vector<SortKey> keys_;
  annotate::AnnotationOptions annotation_;
  bool stdio_ = false, tui_ = false, json_ = false, children_ = true, graph_asked_for_ = false;
  bool header_ = false, header_only_ = false, stats_ = false;
};

}  // namespace

CommandInfo report_command() {
  return {"report", "Show where a recording's time went", "[-i FILE] [OPTIONS]", create<Report>};
}

}  // namespace sonde::cmd
