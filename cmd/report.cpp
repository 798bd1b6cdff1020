#include "sonde/report/report.h"

#include "sonde/base/replaced_file.h"
#include "sonde/bpf/waits.h"
#include "sonde/profile/filter_check.h"
#include "sonde/profile/waits.h"
#include "sonde/report/header.h"
#include "sonde/report/tasks.h"
#include "sonde/script/analysis.h"
#include "support/browse.h"
#include "support/command.h"
#include "support/profile_loader.h"
#include "support/table_options.h"

namespace sonde::cmd {
namespace {

bool has_off_cpu_time(const replay::Replay& replay) {
  const auto is_off_cpu = [](const perfdata::Event& event) { return event.name.starts_with(replay::kOffCpuEvent); };
  return std::ranges::any_of(replay.metadata().events, is_off_cpu);
}

class Report : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options, "a recording, a folder, a pprof profile or perf script text; repeat it to merge");
    options.flag({0, "stdio", "", "print text, even on a terminal"}, stdio_);
    options.flag({0, "tui", "", "open the browser (the default on a terminal)"}, tui_);
    options.flag({0, "json", "", "print JSON"}, report_.json);
    declare_table(options, 'F', report_);
    options.optional_value(
        {'g', "call-graph", "STYLE", "graph, fractal, flat, folded or none; a threshold; caller or callee"},
        [this](std::optional<std::string_view> text) {
          report_.graph_asked_for = true;
          return report_.style.graph.parse(text.value_or(""));
        });
    options.repeatable();
    options.action({'G', "inverted", "", "the same as -g caller"},
                   [this] { report_.style.graph.order = profile::CallOrder::kCallerFirst; });
    options.flag({0, "show-cpu-utilization", "", "add columns for the kernel and for user space"},
                 report_.style.show_modes);
    options.flag({0, "showcpuutilization", "", "the same"}, report_.style.show_modes);
    options.flag({'b', "branch-stack", "", "count the recorded branches, and not the sampled addresses"},
                 report_.branches);
    options.parsed({'p', "parent", "REGEX", "what a parent is for --sort parent, which it adds"},
                   report_.shaping.parent, Pattern::compile);
    options.flag({'x', "exclude-other", "", "leave out samples that have no parent"}, report_.needs_parent);
    options.value({0, "time-quantum", "TIME", "the step of --sort time (default: 100ms)"},
                  [this](std::string_view text) -> Status {
                    report_.shaping.time_quantum = SONDE_TRY(parse_duration(text, 1));
                    return report_.shaping.time_quantum ? Status() : fail("it must be above 0");
                  });
    options.flag({0, "ns", "", "print its times to the nanosecond"}, report_.shaping.nanoseconds);
    options.flag({0, "full-source-path", "", "print whole paths with srcline and srcfile"}, report_.full_source_paths);
    options.flag({0, "raw-trace", "", "print a tracepoint's fields as name=value"}, input_.replay.raw_payloads);
    options.text({0, "symbol-filter", "TEXT", "only functions that have this in their names"}, symbol_part_);
    options.flag({'U', "hide-unresolved", "", "leave out samples and frames that have no symbol"},
                 report_.shaping.hides_unnamed);
    options.flag({'T', "threads", "", "also print the counts of record -s"}, report_.thread_counts);
    declare_colour(options, colour_);
    options.text({'t', "field-separator", "SEP", "put SEP between columns"}, report_.style.separator);
    options.flag({0, "header", "", "print what the file says about the recording first"}, report_.header);
    options.flag({0, "header-only", "", "print only that"}, header_only_);
    options.flag({0, "stats", "", "count the records by type"}, stats_);
    options.flag({'I', "show-info", "", "add the machine's topology to the header"}, topology_);
    options.flag({0, "tasks", "", "list the threads, each under its creator"}, tasks_);
    options.flag({0, "mmaps", "", "and what each process had mapped"}, maps_);
    options.flag({'D', "dump-raw-trace", "", "print every record, as bytes and by field"}, dumps_);
    options.flag({0, "disable-order", "", "with -D, in the order of the file"}, unsorted_);
    declare_annotation(options, annotation_);
    input_.declare_wall(options);
    input_.declare_filters(options);
    input_.declare_selection(options);
    input_.declare_symbols(options);
    input_.declare_runtime_frames(options);
    options.parsed({'k', "", "FILE", "the same as --vmlinux"}, input_.replay.search.vmlinux, existing_elf);
    input_.declare_switches(options);
    options.needless({0, "no-group", "", "a table per event, which is what sonde always prints"});
    options.needless({0, "skip-empty", "", "no table for an event without samples (always on)"});
    options.needless({'m', "modules", "", "name the functions of kernel modules (always on)"});
    declare_needless_for_reading(options);
    options.lacks(
        "--branch-history --group --group-sort-idx --gtk --mem-mode --pretty --samples --show-ref-call-graph "
        "--socket-filter --stitch-lbr --total-cycles");
    options.allow_options_after_operands();
  }

  void declare_settings(SettingTable& settings) override {
    declare_table_settings(settings, "report", report_);
    declare_annotation_settings(settings, annotation_);
    settings.flag("tui.report", may_browse_);
    settings.value("report.group", only_as(false));
    settings.value("report.skip-empty", only_as(true));
    settings.lacks("report.queue-size samples.context");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    if (console.as_perf) follow_perf(invocation.operands);
    SONDE_TRY(invocation.refuse_operands());
    if (unsorted_ && !dumps_)
      return usage_error("--disable-order is for -D").with_hint("a table needs its records in order");
    input_.replay.filter_moments_only = !stats_;
    const std::vector<std::string> files = SONDE_TRY(chosen_inputs(input_.paths, console));
    if (dumps_) {
      SONDE_TRY(input_.dump(files, {.is_sorted = !unsorted_}, console));
      return 0;
    }
    if (header_only_ || stats_ || tasks_ || maps_) {
      for (const std::string& file : files) SONDE_TRY(print_facts(*SONDE_TRY(input_.open(file)), console));
      return 0;
    }

    report_.filter = input_.replay.filter;
    report_.filter.symbol_part = symbol_part_;
    report_.wall = input_.replay.wall_clock;
    const bool interactive = wants_browser();
    profile::Profile profile = SONDE_TRY(load(files, interactive));
    if (interactive || report_.charges_waiters()) profile::charge_waits_to_waiters(profile);
    if (report_.shaping.branches && !has_branches_)
      return fail("the recording has no branches").with_hint("record with -b, or drop -b here");
    for (Notice& notice : profile::unmatched_filters(profile, report_.filter, report_.children))
      profile.notices().push_back(std::move(notice));
    if (interactive && !profile.buckets().empty())
      SONDE_TRY(browse(origin_, profile, browser_options(profile)));
    else
      print(profile, console);
    if (has_wakers_ && report_.wall) SONDE_TRY(tell_of_wakers(files, interactive, console));
    SONDE_TRY(console.finish());
    replay::print_notices(console, profile.notices());
    if (profile.buckets().empty()) SONDE_TRY(explain_no_samples(console));
    return 0;
  }

 private:
  void follow_perf(std::vector<std::string>& operands) {
    report_.follows_perf = true;
    if (operands.size() == 1) symbol_part_ = std::exchange(operands, {}).front();
    const bool has_children = report_.children && !report_.style.hierarchy;
    const profile::CallOrder usual = has_children ? profile::CallOrder::kCallerFirst : profile::CallOrder::kCalleeFirst;
    input_.replay.keeps_outermost = report_.style.graph.order.value_or(usual) == profile::CallOrder::kCallerFirst;
  }

  // Each input keeps what a report of it alone would need. The defaults are settled once all are known.
  Result<profile::Profile> load(const std::vector<std::string>& files, bool interactive) {
    report::SampleTraits all;
    const auto keep = [&](replay::Replay* replay) {
      const report::SampleTraits traits =
          replay ? report::SampleTraits::of(*replay) : report::SampleTraits{.has_stacks = true};
      if (replay) all += traits;
      profile::ProfileOptions options = report::ReportOptions(report_).settle(traits);
      if (interactive) tui::keep_for_browser(options);
      if (interactive && replay && has_off_cpu_time(*replay)) tui::keep_for_waits(options);
      return options;
    };
    const auto on_recording = [&](std::unique_ptr<replay::Recording> recording) {
      origin_.add_recording(*recording, report_.header, topology_);
      has_wakers_ |= script::find_tracepoint(recording->replay(), bpf::kWakerName).has_value();
      if (files.size() == 1) sole_recording_ = std::move(recording);
    };
    const auto on_script = [&](const importers::ScriptProfile& script) {
      origin_.add_text(script.remainder.comments, script.remainder.lost);
      for (const profile::Event& event : script.profile.events()) all += {event.has_stacks, script.only_tracepoints};
    };
    const auto on_profiles = [&](const importers::PprofProfile& read) {
      origin_.add_profiles(read.profile.sources().front(), read.notes.version, read.notes.losses);
      all += {.has_stacks = true, .only_tracepoints = false};
    };
    const ProfileLoader loader{.options = input_,
                               .takes = ProfileLoader::Takes::kScriptText,
                               .keep = keep,
                               .on_recording = on_recording,
                               .on_script = on_script,
                               .on_profiles = on_profiles};
    Result<profile::Profile> profile = loader.load(files);
    has_branches_ = all.has_branches;
    report_.settle(all);
    return profile;
  }

  // They are no part of a profile, so the recording is read once more.
  Status tell_of_wakers(const std::vector<std::string>& files, bool interactive, Console& console) const {
    if (interactive || !report_.charges_waiters() || files.size() > 1 || is_stream(files.front())) {
      console.note("'sonde script report wakers' says who ended each sleep");
      return {};
    }
    InputOptions input = input_;
    input.replay.wall_clock = false;
    const auto recording = SONDE_TRY(input.open(files.front()));
    const std::unique_ptr<script::Analysis> wakers = SONDE_TRY(script::find_analysis("wakers")).create();
    SONDE_TRY(wakers->begin(recording->replay()));
    SONDE_TRY(recording->play(*wakers));
    return wakers->print(console.out());
  }

  Status explain_no_samples(const Console& console) {
    if (sole_recording_) return replay::explain_no_samples(*sole_recording_, console);
    console.show(input_.has_filters() ? profile::no_sample_passes() : Notice{"there are no samples"});
    return {};
  }

  bool wants_browser() const {
    if (stdio_ || report_.json) return false;
    return tui_ || (may_browse_ && !report_.needs_text() && tui::terminal_is_usable());
  }

  tui::BrowserOptions browser_options(const profile::Profile& profile) const {
    const report::ReportStyle& style = report_.style;
    profile::HistogramOptions histogram = report_.histogram(profile.first_sampled_event());
    histogram.relative = false;  // the browser has a key for it
    return {.histogram = std::move(histogram),
            .by_self = !report_.follows_perf && report_.leaves_order_open(),
            .order = style.graph.order,
            .row_limit = style.percent_limit,
            .chain_limit = style.graph.threshold,
            .relative = report_.relative,
            .show_samples = style.show_samples,
            .show_periods = style.show_period,
            .annotation = annotation_};
  }

  void print(const profile::Profile& profile, Console& console) {
    if (!report_.json) console.start_pager();
    report_.style.colour = colour_.value_or(console.colour());
    report_.style.headings = !console.quiet;
    report_.style.time_ranges = input_.time_ranges;
    report::write_report(origin_, profile, report_, console.out());
  }

  Status print_facts(replay::Recording& recording, Console& console) const {
    const report::FactsWanted wanted{
        .header = report_.header || header_only_, .stats = stats_, .json = report_.json, .topology = topology_};
    if (stats_ && (tasks_ || maps_)) return usage_error("--stats and --tasks exclude each other");
    if (report_.json && (tasks_ || maps_)) return usage_error("--tasks has no JSON");
    SONDE_TRY(report::write_facts(recording, wanted, console.out()));
    if (tasks_ || maps_) SONDE_TRY(report::print_tasks(recording, maps_, console.out()));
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
  bool topology_ = false, tasks_ = false, maps_ = false, dumps_ = false, unsorted_ = false;
  bool may_browse_ = true, has_branches_ = false, has_wakers_ = false;
  std::optional<bool> colour_;
  std::string symbol_part_;
};

}  // namespace

CommandInfo report_command() {
  return {"report", "Show where a recording's time went", "[-i FILE]... [OPTIONS]", create<Report>};
}

}  // namespace sonde::cmd
