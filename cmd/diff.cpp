#include <algorithm>
#include <optional>

#include "sonde/base/input.h"
#include "sonde/base/output_name.h"
#include "sonde/base/text.h"
#include "sonde/base/text_input.h"
#include "sonde/diff/comparison_output.h"
#include "sonde/diff/runs.h"
#include "sonde/diff/share_table.h"
#include "sonde/export/folded.h"
#include "sonde/timeline/import.h"
#include "support/command.h"
#include "support/profile_input.h"
#include "support/profile_loader.h"
#include "support/table_options.h"

namespace sonde::cmd {
namespace {

// Apart from 1 and 2, so that CI can tell a regression from a failure to compare.
constexpr int kRegressionStatus = 3;

Result<double> parse_diff_percent(std::string_view text) {
  const std::optional<double> value = parse_double(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (!value || *value < 0) return fail("'{}' is not a percentage", text);
  return *value;
}

// Whether it is a file of folded text with two counts.
bool holds_both_sides(const std::string& path) {
  std::string head = peek_unpacked(path, timeline::kTraceHeadSize);
  if (input_kind(head) != InputKind::kText) return false;
  const bool is_cut = head.size() == timeline::kTraceHeadSize;
  head = recoded_text(head).value_or(head);
  if (is_cut) head.resize(head.rfind('\n') + 1);
  return !timeline::is_script_text(head) && exporters::is_differential(head);
}

// It stands between the old runs and the new. Unlike an option, it lets the shell expand a pattern on each side.
constexpr std::string_view kVersus = "vs";

struct RunPaths {
  std::vector<std::string> paths;
  uint32_t first_new = diff::kNewSource;
};

// Among two operands it is the name of a file.
bool names_several_runs(const std::vector<std::string>& operands) {
  return operands.size() > diff::kSideCount && std::ranges::count(operands, kVersus) > 0;
}

Result<RunPaths> split_runs(std::vector<std::string> operands) {
  if (std::ranges::count(operands, kVersus) > 1 || operands.front() == kVersus || operands.back() == kVersus)
    return usage_error("'{}' goes once, between the old runs and the new", kVersus)
        .with_hint("write 'sonde diff old-*.data vs new-*.data', and ./vs for a file of that name");
  const auto versus = std::ranges::find(operands, kVersus);
  const auto first_new = static_cast<uint32_t>(versus - operands.begin());
  operands.erase(versus);
  return RunPaths{std::move(operands), first_new};
}

// A run of a program takes as long as it takes, but an agent's side is as long as it was asked to be.
std::vector<Notice> unequal_times(const profile::Profile& profile) {
  constexpr double kTolerated = 1.02;
  const auto [shortest, longest] = std::ranges::minmax_element(profile.sources(), {}, &profile::Source::duration_nanos);
  const double least = static_cast<double>(shortest->duration_nanos) / kNanosPerSecond;
  const double most = static_cast<double>(longest->duration_nanos) / kNanosPerSecond;
  if (most <= least * kTolerated) return {};
  return {
      {fmt::format("one side covers {:.1f} s and another {:.1f} s, so their costs differ by that alone", least, most),
       "choose ranges of one length, or compare shares with -c delta"}};
}

class Diff : public Command {
 public:
  void declare(OptionTable& options) override {
    options.allow_options_after_operands();
    options.attached_value({0, "html", "FILE", "also write a differential flame graph (default: diff.html)"},
                           [this](std::optional<std::string_view> file) -> Status {
                             html_ = file ? *file : "";
                             return {};
                           });
    options.text({'o', "output", "FILE", "where --html writes"}, output_);
    options.flag({0, "json", "", "print every figure as JSON"}, json_);
    options.parsed({0, "fail-above", "PERCENT", "exit with 3 where cost rose by more than this, beyond noise"},
                   style_.fail_above, parse_diff_percent);
    options.flag({0, "children", "", "count each function with its callees"}, style_.children);
    options.list({'e', "event", "EVENT", "compare only this event; may be repeated"}, input_.events);
    options.parsed({0, "percent-limit", "PERCENT", "hide unchanged functions under this share (default: 0.1)"},
                   style_.percent_limit, parse_diff_percent);
    options.action({0, "stdio", "", "print a table (the default)"}, [] {});
    options.action({'f', "force", "", "for perf's sake; sonde reads any file that it may"}, [] {});
    input_.options.declare_symbols(options);
    input_.options.declare_runtime_frames(options);
    input_.options.declare_filters(options, "dS");
    options.list({'C', "", "LIST", "the same as --comms"}, input_.options.replay.filter.comms, ',');
    input_.options.declare_wall(options);
    input_.options.declare_selection(options);
    declare_selection(options, base_, "base-", "of the old side alone");
    declare_share_table(options);
    options.needless({'m', "modules", "", "name the functions of kernel modules (always on)"});
    options.lacks("-D --dump-raw-trace --cycles-hist --stream");
  }

  void declare_settings(SettingTable& settings) override {
    settings.value("diff.compute", [this](std::string_view text) { return shares_.parse_computation(text); });
    settings.value("diff.order", [this](std::string_view text) { return set_order(text); });
    settings.parsed("hist.percentage", shares_.rows.relative, parse_percentage);
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    const bool wants_own_output = html_ || json_ || style_.fail_above || style_.children;
    if (asks_for_shares_ && wants_own_output)
      return usage_error("the options of perf's table do not go with --html, --json, --fail-above or --children");
    if (asks_for_shares_ && !console.as_perf && names_several_runs(invocation.operands))
      return usage_error("perf's table does not average runs").with_hint("drop its options, or drop 'vs'");
    if (asks_for_shares_ || (console.as_perf && !wants_own_output)) return compare_shares(invocation);
    const RunPaths runs = SONDE_TRY(settle_paths(invocation.operands, console));
    if (std::ranges::count(runs.paths, "-") > 1) return usage_error("standard input can be read only once");
    if (html_) SONDE_TRY(check_extension(*html_, "an HTML page", ".html .htm"));
    if (html_) SONDE_TRY(check_result_path(*html_, runs.paths));
    profile::Profile profile = SONDE_TRY(load(runs, console));
    const flamegraph::FlameTree tree(profile, flamegraph::Matching::kAcrossBuilds);
    diff::Comparisons compared =
        SONDE_TRY(diff::compare_events(profile, tree, input_.events, style_.children, runs.first_new));
    console.show(compared.notices);
    if (html_)
      for (diff::Comparison& each : compared.events) diff::cover_spread(profile, tree, runs.first_new, each);
    diff::average_runs(profile, tree, runs.first_new, compared.events);

    const auto write_page = [&](Output& out) {
      diff::write_comparisons_page(profile, tree, compared.events, out);
      return Status();
    };
    if (html_) SONDE_TRY(write_result(*html_, console, write_page));
    const int status = style_.fail_above ? judge(profile, compared, console) : 0;
    if (html_ == "-") return status;
    if (!json_ && !style_.fail_above) console.start_pager();
    style_.colour = console.colour();
    if (json_)
      diff::write_comparisons_json(profile, compared.events, style_, console.out());
    else
      diff::print_comparisons(profile, compared.events, style_, console.out());
    return status;
  }

 private:
  // The old side has its own range, and its own values for a key, where those are given.
  agent::Selection old_selection() const {
    const agent::Selection& both = input_.options.selection;
    agent::Selection old = base_;
    if (base_.since.empty() && base_.until.empty()) {
      old.since = both.since;
      old.until = both.until;
    }
    for (const profile::Label& label : both.labels)
      if (std::ranges::count(base_.labels, label.key, &profile::Label::key) == 0) old.labels.push_back(label);
    return old;
  }

  Status check_base_suits(const std::string& path) const {
    if (!base_.selects_any() || is_agent_input(path) || agent::is_pprof_file(path)) return {};
    return usage_error("the --base-* options are for the files of 'sonde agent', which {} is not", path);
  }

  // With only what can be compared in all of the runs.
  Result<profile::Profile> load(const RunPaths& named, const Console& console) {
    for (size_t run = 0; run < named.first_new; ++run) SONDE_TRY(check_base_suits(named.paths[run]));
    // What is inlined changes between builds more than anything else does.
    if (!input_.options.inlined) input_.options.inlined = false;
    const bool stacks = html_ || style_.children || *input_.options.inlined;
    ProfileInput::Runs runs = SONDE_TRY(
        input_.load_runs(named.paths, named.first_new, old_selection(), {.stacks = stacks, .threads = false}, console));
    const auto tell = [&](const std::vector<Notice>& notices) {
      console.show(notices);
      std::ranges::copy(notices, std::back_inserter(runs.profile.notices()));
    };
    if (std::ranges::all_of(named.paths, is_agent_input)) tell(unequal_times(runs.profile));
    tell(diff::level_privileges(runs.profile));
    tell(diff::level_stacks(runs.profile, runs.has_stacks));
    return std::move(runs.profile);
  }

  // Any of these asks for perf's table.
  void declare_share_table(OptionTable& options) {
    const auto flag = [&](const OptionName& name, bool& target) {
      options.action(name, [this, &target] {
        target = true;
        asks_for_shares_ = true;
      });
    };
    const auto value = [&](const OptionName& name, const OptionTable::Handler& handler) {
      options.value(name, [this, handler](std::string_view text) {
        asks_for_shares_ = true;
        return handler(text);
      });
    };
    value({'c', "compute", "HOW", "perf's table of shares, with delta, delta-abs, ratio or wdiff:OLD,NEW"},
          [this](std::string_view text) { return shares_.parse_computation(text); });
    flag({'b', "baseline-only", "", "in that table, only the rows that the first file shares with another"},
         shares_.baseline_only);
    flag({'p', "period", "", "add periods to it"}, shares_.periods);
    flag({'F', "formula", "", "add each computation to it"}, shares_.formulas);
    value({0, "order", "N", "order it by the figures of this file, from 0 (default: 1)"},
          [this](std::string_view text) { return set_order(text); });
    value({'s', "sort", "KEYS", "its keys (default: dso,symbol)"}, [this](std::string_view text) -> Status {
      shares_.rows.keys = SONDE_TRY(profile::parse_sort_keys(text));
      sort_labels_ = SONDE_TRY(profile::parse_fields(text)).labels;
      return {};
    });
    value({'t', "field-separator", "SEP", "put SEP between its columns"}, [this](std::string_view text) {
      shares_.separator = text;
      return Status();
    });
    value({0, "percentage", "absolute|relative", "its shares are of all samples (the default), or of those shown"},
          [this](std::string_view text) -> Status {
            shares_.rows.relative = SONDE_TRY(parse_percentage(text));
            return {};
          });
  }

  Status set_order(std::string_view text) {
    const auto order = parse_integer<size_t>(text);
    if (!order) return fail("'{}' is not the number of a file", text);
    shares_.order = *order;
    return {};
  }

  Result<int> compare_shares(Invocation& invocation) {
    Console& console = invocation.console;
    if (!output_.empty()) SONDE_TRY(set_order(output_));  // perf's -o
    std::vector<std::string> paths = invocation.operands;
    if (paths.empty()) paths.emplace_back("perf.data.old");
    if (paths.size() == 1) paths.push_back(base_.selects_any() ? paths[0] : default_input(console));
    SONDE_TRY(check_base_suits(paths[0]));
    input_.options.replay.filter_moments_only = true;
    shares_.rows.filter = input_.options.replay.filter;
    shares_.headings = !console.quiet;
    profile::ProfileOptions keep{.stacks = false, .shaping = {.labels = sort_labels_}};
    profile::keep_for_keys(shares_.rows.keys, keep);
    InputOptions options = input_.options;
    const ProfileLoader loader{.options = options,
                               .keep = [&](replay::Replay*) { return keep; },
                               .unites_core_types = !names_core_type(input_.events)};
    std::vector<profile::Profile> profiles;
    for (const std::string& path : paths) {
      options.selection = profiles.empty() ? old_selection() : input_.options.selection;
      profiles.push_back(SONDE_TRY(loader.load(SONDE_TRY(chosen_inputs({path}, console)))));
      replay::print_notices(console, profiles.back().notices());
    }
    if (!input_.events.empty()) profiles.front().keep_only(SONDE_TRY(profiles.front().find_events(input_.events)));
    console.start_pager();
    SONDE_TRY(diff::print_share_tables(profiles, shares_, console.out()));
    return 0;
  }

  // Also finds the page's name, which may follow --html as a word of its own.
  Result<RunPaths> settle_paths(std::vector<std::string> operands, const Console& console) {
    if (!output_.empty() && !html_) return usage_error("-o names the page of --html").with_hint("add --html");
    if (!output_.empty() && html_ != "" && html_ != output_)
      return usage_error("both --html and -o name the page").with_hint("drop one of the names");
    if (html_ == "") {
      html_ = output_.empty() ? "diff.html" : output_;
      const auto page =
          std::find_if(operands.begin(), operands.end(), [](auto& name) { return name.ends_with(".html"); });
      if (page != operands.end()) {
        if (!output_.empty())
          return usage_error("both {} and -o name the page", *page).with_hint("drop one of the names");
        html_ = *page;
        operands.erase(page);
      }
    }
    if (html_ == "-" && json_) return usage_error("--json and --html cannot share standard output");
    if (names_several_runs(operands)) return split_runs(std::move(operands));
    if (operands.size() > diff::kSideCount)
      return usage_error("diff compares two recordings, and {} are named", operands.size())
          .with_hint("for several runs of each build, put 'vs' between the old and the new");
    if (operands.empty()) operands.emplace_back("perf.data.old");
    if (operands.size() == 1 && base_.selects_any()) operands.push_back(operands[0]);
    if (operands.size() == 1 && !holds_both_sides(operands[0])) operands.push_back(default_input(console));
    return RunPaths{std::move(operands)};
  }

  int judge(const profile::Profile& profile, const diff::Comparisons& compared, const Console& console) const {
    int status = 0;
    for (const diff::Comparison& comparison : compared.events) {
      const diff::Verdict verdict = diff::judge(profile, comparison, *style_.fail_above);
      for (const Error& regression : verdict.regressions) console.report(regression);
      console.show(verdict.doubts);
      if (!verdict.regressions.empty()) status = kRegressionStatus;
    }
    return status;
  }

  ProfileInput input_{.compares = true};
  diff::ComparisonStyle style_;
  std::optional<std::string> html_;
  std::string output_;
  diff::ShareTableOptions shares_;
  std::vector<std::string> sort_labels_;
  agent::Selection base_;
  bool json_ = false, asks_for_shares_ = false;
};

}  // namespace

CommandInfo diff_command() {
  return {"diff", "Compare two recordings, function by function", "[OPTIONS] [OLD [NEW] | OLD... vs NEW...]",
          create<Diff>};
}

}  // namespace sonde::cmd
