#include <algorithm>
#include <optional>

#include "sonde/base/text.h"
#include "sonde/diff/comparison_output.h"
#include "support/command.h"
#include "support/profile_input.h"

namespace sonde::cmd {
namespace {

// Apart from 1 and 2, so that CI can tell a regression from a failure to compare.
constexpr int kRegressionStatus = 3;

Result<double> parse_diff_percent(std::string_view text) {
  const std::optional<double> value = parse_double(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (!value || *value < 0) return fail("'{}' is not a percentage", text);
  return *value;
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
    options.text({'e', "event", "EVENT", "compare only this event"}, event_);
    options.parsed({0, "percent-limit", "PERCENT", "hide unchanged functions under this share (default: 0.1)"},
                   style_.percent_limit, parse_diff_percent);
    options.action({0, "stdio", "", "print a table (the default)"}, [] {});
    options.action({'f', "force", "", "for perf's sake; sonde reads any file that it may"}, [] {});
    input_.options.declare_symbols(options);
    input_.options.declare_filters(options, "dS");
    input_.options.declare_wall(options);
    options.lacks(
        "-b --baseline-only -c --compute -C -D --dump-raw-trace -F --formula -m --modules -p --period -s --sort -t "
        "--field-separator --order --percentage --cycles-hist --stream");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    const std::vector<std::string> paths = SONDE_TRY(settle_paths(invocation.operands));
    if (html_) SONDE_TRY(check_result_path(*html_, paths));
    // What is inlined changes between builds more than anything else does.
    if (!input_.options.inlined) input_.options.inlined = false;
    const bool stacks = html_ || style_.children || *input_.options.inlined;
    const profile::Profile profile = SONDE_TRY(input_.load(paths, {.stacks = stacks, .threads = false}, console));
    const flamegraph::FlameTree tree(profile, flamegraph::Matching::kAcrossBuilds);
    const diff::Comparisons compared = SONDE_TRY(diff::compare_events(profile, tree, event_, style_.children));
    console.show(compared.notices);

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
  // Also finds the page's name, which may follow --html as a word of its own.
  Result<std::vector<std::string>> settle_paths(std::vector<std::string> operands) {
    if (!output_.empty() && !html_) return usage_error("-o names the page of --html").with_hint("add --html");
    if (html_ == "") {
      html_ = output_.empty() ? "diff.html" : output_;
      const auto page =
          std::find_if(operands.begin(), operands.end(), [](auto& name) { return name.ends_with(".html"); });
      if (page != operands.end()) {
        html_ = *page;
        operands.erase(page);
      }
    }
    if (html_ == "-" && json_) return usage_error("--json and --html cannot share standard output");
    if (operands.empty()) return std::vector<std::string>{"perf.data.old", "perf.data"};
    if (operands.size() == 1) operands.emplace_back("perf.data");
    if (operands.size() > 2) return usage_error("diff compares two recordings, and {} are named", operands.size());
    return operands;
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

  ProfileInput input_{.accepts_folded = false};
  diff::ComparisonStyle style_;
  std::optional<std::string> html_;
  std::string output_, event_;
  bool json_ = false;
};

}  // namespace

CommandInfo diff_command() {
  return {"diff", "Compare two recordings, function by function", "[OPTIONS] [OLD [NEW]]", create<Diff>};
}

}  // namespace sonde::cmd
