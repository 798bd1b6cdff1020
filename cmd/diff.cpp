#include <cmath>

#include "sonde/base/escape.h"
#include "sonde/digest/comparison_output.h"
#include "sonde/web/flame_graph.h"
#include "support/command.h"
#include "support/digest_input.h"

namespace sonde::cmd {
namespace {

// Apart from 1 and 2, so that CI can tell a regression from a failure to compare.
constexpr int kRegressionStatus = 3;

class Diff : public Command {
 public:
  void declare(OptionTable& options) override {
    const auto percent = [](std::string_view text) -> Result<double> {
      const auto value = parse_double(text.substr(0, text.size() - text.ends_with('%')));
      if (!value || *value < 0) return fail("'{}' is not a percentage", text);
      return *value;
    };
    options.allow_options_after_operands();
    options.attached_value({0, "html", "FILE", "also write a differential flame graph (default: diff.html)"},
                           [this](std::optional<std::string_view> file) -> Status {
                             html_ = file.value_or("");
                             return {};
                           });
    options.text({'o', "output", "FILE", "where --html writes"}, output_);
    options.flag({0, "json", "", "print every figure as JSON"}, json_);
    options.parsed({0, "fail-above", "PERCENT", "exit with 3 where cost rose by more than this, beyond noise"},
                   style_.fail_above, percent);
    options.flag({0, "children", "", "count each function with its callees"}, style_.children);
    options.text({'e', "event", "EVENT", "compare only this event"}, event_);
    options.parsed({0, "percent-limit", "PERCENT", "hide unchanged functions under this share (default: 0.1)"},
                   style_.percent_limit, percent);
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
    input_.options.inlined = input_.options.inlined.value_or(false);
    const bool stacks = html_ || style_.children || *input_.options.inlined;
    const digest::Digest digest = SONDE_TRY(input_.load(paths, {.stacks = stacks, .threads = false}, console, false));
    const digest::FlameTree tree(digest, digest::Matching::kAcrossBuilds);
    const std::vector<digest::Comparison> comparisons = SONDE_TRY(compare_events(digest, tree, console));

    if (html_)
      SONDE_TRY(write_result(*html_, console, [&](Output& out) -> Status {
        const web::FlameOptions options{digest.sources[0].name + " → " + digest.sources[1].name, comparisons[0].event};
        web::write_flame_page(digest, tree, options, comparisons, out);
        return {};
      }));
    const int status = judge(digest, comparisons, console);
    if (html_ == "-") return status;
    if (!json_ && !style_.fail_above) console.start_pager();
    style_.colour = console.colour();
    (json_ ? digest::write_comparisons_json : digest::print_comparisons)(digest, comparisons, style_, console.out());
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
      if (page != operands.end()) html_ = *page, operands.erase(page);
    }
    if (html_ == "-" && json_) return usage_error("--json and --html cannot share standard output");
    if (operands.empty()) return std::vector<std::string>{"perf.data.old", "perf.data"};
    if (operands.size() == 1) operands.emplace_back("perf.data");
    if (operands.size() > 2) return usage_error("diff compares two recordings, and {} are named", operands.size());
    return operands;
  }

  Result<std::vector<digest::Comparison>> compare_events(const digest::Digest& digest, const digest::FlameTree& tree,
                                                         const Console& console) const {
    std::vector<digest::Comparison> comparisons;
    std::vector<std::string> unmatched;
    const std::optional<uint32_t> only =
        event_.empty() ? std::nullopt : std::optional(SONDE_TRY(digest.find_event(event_)));
    for (uint32_t event = 0; event < digest.events.size(); ++event) {
      if (only && event != only) continue;
      digest::Comparison comparison = digest::compare(digest, tree, event, style_.children);
      if (comparison.total.before.period && comparison.total.after.period)
        comparisons.push_back(std::move(comparison));
      else
        unmatched.push_back(fmt::format("only {} has samples of {}",
                                        digest.sources[comparison.total.after.period > 0].name,
                                        digest.events[event].name));
    }
    if (comparisons.empty())
      return fail("there is nothing to compare: {}", join(unmatched, ", and "))
          .with_hint("record both with the same -e");
    for (const std::string& message : unmatched) console.warn(message + ", so that event is not compared");
    return comparisons;
  }

  int judge(const digest::Digest& digest, const std::vector<digest::Comparison>& comparisons,
            const Console& console) const {
    int status = 0;
    for (const digest::Comparison& comparison :
         style_.fail_above ? comparisons : std::span<const digest::Comparison>()) {
      const digest::Event& event = digest.events[comparison.event];
      const auto regressions = comparison.regressions(*style_.fail_above);
      for (const digest::Change* change : regressions) {
        console.report(fail("regression in {}: {} went from {} to {} ({})", event.name,
                            change == &comparison.total ? "the total" : printable(change->label.name),
                            event.format(change->before.period), event.format(change->after.period),
                            digest::relative_change(*change)));
        status = kRegressionStatus;
      }
      const double noise = 100 * comparison.total.cost_noise / comparison.total.before.period;
      if (regressions.empty() && noise > *style_.fail_above)
        console.warn(
            fmt::format("with so few samples of {}, a rise of up to {:.1f}% passes as noise", event.name, noise),
            "record for longer, or at a higher rate (-F)");
    }
    return status;
  }

  DigestInput input_;
  digest::ComparisonStyle style_{.percent_limit = 0.1};
  std::optional<std::string> html_;
  std::string output_, event_;
  bool json_ = false;
};

}  // namespace

CommandInfo diff_command() {
  return {"diff", "Compare two recordings, function by function", "[OPTIONS] [OLD [NEW]]", create<Diff>};
}

}  // namespace sonde::cmd
