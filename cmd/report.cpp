#include "sonde/report/report.h"

#include "sonde/profile/filter_check.h"
#include "sonde/report/header.h"
#include "support/browse.h"
#include "support/command.h"
#include "support/profile_loader.h"

namespace sonde::cmd {
namespace {

class Report : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options, "a recording, a folder or perf script text; repeat it to merge");
    options.flag({0, "stdio", "", "print text, even on a terminal"}, stdio_);
    options.flag({0, "tui", "", "open the browser (the default on a terminal)"}, tui_);
    options.flag({0, "json", "", "print JSON"}, report_.json);
    options.parsed({'s', "sort", "KEYS", "group by comm, pid, tid, tgid, dso, symbol, cpu, srcline, srcfile or trace"},
                   report_.keys, profile::parse_sort_keys);
    options.flag({0, "children", "", "add up each function's callees (the default with stacks)"}, report_.children);
    options.flag({0, "group-unnamed", "", "a row per function of stripped code (the default without --json or -t)"},
                 report_.group_unnamed);
    options.optional_value(
        {'g', "call-graph", "STYLE", "graph, fractal, flat, folded or none; a threshold; caller or callee"},
        [this](std::optional<std::string_view> text) {
          report_.graph_asked_for = true;
          return report_.style.graph.parse(text.value_or(""));
        });
    options.repeatable();
    options.action({'G', "inverted", "", "the same as -g caller"},
                   [this] { report_.style.graph.order = profile::CallOrder::kCallerFirst; });
    options.flag({'n', "show-nr-samples", "", "add a column of sample counts"}, report_.style.show_samples);
    options.flag({0, "show-total-period", "", "add a column of periods"}, report_.style.show_period);
    options.value({0, "percent-limit", "PERCENT", "leave out rows and call chains below this share"},
                  [this](std::string_view text) -> Status {
                    const auto limit = parse_double(text);
                    if (!limit || *limit < 0) return fail("'{}' is not a percentage", text);
                    report_.style.percent_limit = *limit;
                    report_.style.graph.threshold = *limit;
                    return {};
                  });
    options.text({'t', "field-separator", "SEP", "put SEP between columns"}, report_.style.separator);
    options.flag({0, "header", "", "print what the file says about the recording first"}, report_.header);
    options.flag({0, "header-only", "", "print only that"}, header_only_);
    options.flag({0, "stats", "", "count the records by type"}, stats_);
    declare_annotation(options, annotation_);
    input_.declare_wall(options);
    input_.declare_filters(options);
    input_.declare_symbols(options);
    input_.declare_runtime_frames(options);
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
    const std::vector<std::string> files = SONDE_TRY(chosen_inputs(input_.paths, console));
    if (header_only_ || stats_) {
      for (const std::string& file : files) SONDE_TRY(print_facts(*SONDE_TRY(input_.open(file)), console));
      return 0;
    }

    report_.filter = input_.replay.filter;
    const bool interactive = wants_browser();
    profile::Profile profile = SONDE_TRY(load(files, interactive));
    for (Notice& notice : profile::unmatched_filters(profile, report_.filter, report_.children))
      profile.notices().push_back(std::move(notice));
    if (interactive && !profile.buckets().empty())
      SONDE_TRY(browse(origin_, profile, browser_options(profile)));
    else
      print(profile, console);
    SONDE_TRY(console.finish());
    replay::print_notices(console, profile.notices());
    if (profile.buckets().empty()) SONDE_TRY(explain_no_samples(console));
    return 0;
  }

 private:
  // Each input keeps what a report of it alone would need. The defaults are settled once all are known.
  Result<profile::Profile> load(const std::vector<std::string>& files, bool interactive) {
    report::SampleTraits all;
    const auto keep = [&](replay::Replay* replay) {
      const report::SampleTraits traits =
          replay ? report::SampleTraits::of(*replay) : report::SampleTraits{.has_stacks = true};
      if (replay) all += traits;
      profile::ProfileOptions options = report::ReportOptions(report_).settle(traits);
      if (interactive) tui::keep_for_browser(options);
      return options;
    };
    const auto on_recording = [&](std::unique_ptr<replay::Recording> recording) {
      origin_.add_recording(*recording, report_.header);
      if (files.size() == 1) sole_recording_ = std::move(recording);
    };
    const auto on_script = [&](const importers::ScriptProfile& script) {
      origin_.add_text(script.remainder.comments, script.remainder.lost);
      for (const profile::Event& event : script.profile.events()) all += {event.has_stacks, script.only_tracepoints};
    };
    const ProfileLoader loader{.options = input_,
                               .takes = ProfileLoader::Takes::kScriptText,
                               .keep = keep,
                               .on_recording = on_recording,
                               .on_script = on_script};
    Result<profile::Profile> profile = loader.load(files);
    report_.settle(all);
    return profile;
  }

  Status explain_no_samples(const Console& console) {
    if (sole_recording_) return replay::explain_no_samples(*sole_recording_, console);
    console.show(input_.has_filters() ? profile::no_sample_passes() : Notice{"there are no samples"});
    return {};
  }

  bool wants_browser() const {
    if (stdio_ || report_.json) return false;
    // A field separator and --header are for text.
    return tui_ || (report_.style.separator.empty() && !report_.header && tui::terminal_is_usable());
  }

  tui::BrowserOptions browser_options(const profile::Profile& profile) const {
    const report::ReportStyle& style = report_.style;
    return {.histogram = {profile.first_sampled_event(), report_.keys, report_.children, report_.filter},
            .order = style.graph.order,
            .row_limit = style.percent_limit,
            .chain_limit = style.graph.threshold,
            .show_samples = style.show_samples,
            .show_periods = style.show_period,
            .annotation = annotation_};
  }

  void print(const profile::Profile& profile, Console& console) {
    if (!report_.json) console.start_pager();
    report_.style.colour = console.colour();
    report_.style.headings = !console.quiet;
    report::write_report(origin_, profile, report_, console.out());
  }

  Status print_facts(replay::Recording& recording, Console& console) const {
    const report::FactsWanted wanted{.header = report_.header || header_only_, .stats = stats_, .json = report_.json};
    SONDE_TRY(report::write_facts(recording, wanted, console.out()));
    SONDE_TRY(console.finish());
    replay::print_notices(console, replay::shortcomings(recording));
    if (stats_) explain_empty_replay(recording.replay(), console);
    return {};
  }

  InputOptions input_;
  report::ReportOptions report_;
  report::Origin origin_;
  std::unique_ptr<replay::Recording> sole_recording_;
  annotate::AnnotationOptions annotation_;
  bool stdio_ = false, tui_ = false, header_only_ = false, stats_ = false;
};

}  // namespace

CommandInfo report_command() {
  return {"report", "Show where a recording's time went", "[-i FILE]... [OPTIONS]", create<Report>};
}

}  // namespace sonde::cmd
