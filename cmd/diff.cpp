#include <algorithm>
#include <optional>

#include "sonde/base/input.h"
#include "sonde/base/output_name.h"
#include "sonde/base/text.h"
#include "sonde/base/text_input.h"
#include "sonde/diff/comparison_output.h"
#include "sonde/export/folded.h"
#include "sonde/timeline/import.h"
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

// Whether it is a file of folded text with two counts.
bool holds_both_sides(const std::string& path) {
  std::string head = peek_unpacked(path, timeline::kTraceHeadSize);
  if (input_kind(head) != InputKind::kText) return false;
  const bool is_cut = head.size() == timeline::kTraceHeadSize;
  head = recoded_text(head).value_or(head);
  if (is_cut) head.resize(head.rfind('\n') + 1);
  return !timeline::is_script_text(head) && exporters::is_differential(head);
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
    options.list({'e', "event", "EVENT", "compare only this event; may be repeated"}, events_);
    options.parsed({0, "percent-limit", "PERCENT", "hide unchanged functions under this share (default: 0.1)"},
                   style_.percent_limit, parse_diff_percent);
    options.action({0, "stdio", "", "print a table (the default)"}, [] {});
    options.action({'f', "force", "", "for perf's sake; sonde reads any file that it may"}, [] {});
    input_.options.declare_symbols(options);
    input_.options.declare_runtime_frames(options);
    input_.options.declare_filters(options, "dS");
    input_.options.declare_wall(options);
    options.lacks(
        "-b --baseline-only -c --compute -C -D --dump-raw-trace -F --formula -m --modules -p --period -s --sort -t "
        "--field-separator --order --percentage --cycles-hist --stream");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    const std::vector<std::string> paths = SONDE_TRY(settle_paths(invocation.operands, console));
    if (html_) SONDE_TRY(check_extension(*html_, "an HTML page", ".html .htm"));
    if (html_) SONDE_TRY(check_result_path(*html_, paths));
    // What is inlined changes between builds more than anything else does.
    if (!input_.options.inlined) input_.options.inlined = false;
    const bool stacks = html_ || style_.children || *input_.options.inlined;
    const profile::Profile profile = SONDE_TRY(input_.load_sides(paths, {.stacks = stacks, .threads = false}, console));
    const flamegraph::FlameTree tree(profile, flamegraph::Matching::kAcrossBuilds);
    const diff::Comparisons compared = SONDE_TRY(diff::compare_events(profile, tree, events_, style_.children));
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
  Result<std::vector<std::string>> settle_paths(std::vector<std::string> operands, const Console& console) {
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
    if (operands.empty()) operands.emplace_back("perf.data.old");
    if (operands.size() == 1 && holds_both_sides(operands[0])) return operands;
    if (operands.size() == 1) operands.push_back(default_input(console));
    if (operands.size() > 2) return usage_error("diff compares two recordings, and {} are named", operands.size());
    if (operands[0] == "-" && operands[1] == "-") return usage_error("standard input can be read only once");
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

  ProfileInput input_{.compares = true};
  diff::ComparisonStyle style_;
  std::optional<std::string> html_;
  std::string output_;
  std::vector<std::string> events_;
  bool json_ = false;
};

}  // namespace

CommandInfo diff_command() {
  return {"diff", "Compare two recordings, function by function", "[OPTIONS] [OLD [NEW]]", create<Diff>};
}

}  // namespace sonde::cmd
