#include <algorithm>

#include "sonde/base/escape.h"
#include "support/browse.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

class Annotate : public Command {
 public:
  void declare(OptionTable& options) override {
    options.allow_options_after_operands();
    input_.declare_path(options);
    options.text({'s', "symbol", "SYMBOL", "the function to annotate (default: all that have samples)"}, symbol_);
    options.text({'e', "event", "EVENT", "the event to show (default: the first)"}, event_);
    options.flag({0, "stdio", "", "print, even on a terminal"}, stdio_);
    options.flag({0, "stdio2", "", "the same"}, stdio_);
    options.flag({0, "tui", "", "open the browser (the default on a terminal)"}, tui_);
    options.flag({'n', "show-nr-samples", "", "add a column of sample counts"}, print_.samples);
    options.flag({0, "show-total-period", "", "add a column of periods"}, print_.periods);
    options.real({0, "percent-limit", "PERCENT", "without a symbol, skip functions under this share"}, percent_limit_);
    options.action({'l', "print-line", "", "list the hottest source lines (always on)"}, [] {});
    declare_annotation(options, annotation_);
    input_.declare_symbols(options);
    input_.declare_filters(options, "dC");
    options.lacks(
        "-D --dump-raw-trace -k -m --modules -P --full-paths --gtk --group --ignore-vmlinux --itrace --objdump "
        "--addr2line "
        "--percent-type --prefix --prefix-strip --skip-missing --stdio-color --demangle-kernel --data-type");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    if (invocation.operands.size() + !symbol_.empty() > 1) return usage_error("name one symbol at most");
    if (!invocation.operands.empty()) symbol_ = invocation.operands[0];
    const bool interactive = !stdio_ && (tui_ || tui::terminal_is_usable());
    input_.replay.filter_moments_only = true;
    const auto recording = SONDE_TRY(input_.open());
    profile::ProfileOptions keep{.stacks = interactive, .leaf_addresses = true};
    if (interactive) tui::keep_for_browser(keep);
    const auto profile = SONDE_TRY(input_.load(*recording, keep));
    print_notices(console, shortcomings(*recording, profile.get()));
    const uint32_t event = SONDE_TRY(choose_event(*profile));
    const std::vector<replay::FunctionId> functions = SONDE_TRY(choose_functions(*profile, event));

    std::optional<Error> first_failure;
    size_t failures = 0;
    for (const replay::FunctionId function : functions) {
      auto annotation = annotate::annotate(*profile, event, input_.replay.filter, function, annotation_);
      if (!annotation) {
        if (!failures++) first_failure = annotation.take_error();
        continue;
      }
      if (interactive) {
        tui::BrowserOptions options{.histogram = {.event = event, .children = false, .filter = input_.replay.filter}};
        options.show_samples = print_.samples;
        options.show_periods = print_.periods;
        options.annotation = annotation_;
        SONDE_TRY(browse(*recording, *profile, options, function));
        return 0;
      }
      if (!std::exchange(printing_, true)) console.start_pager();
      print_.colour = console.colour();
      annotate::print_annotation(*annotation, print_, console.out());
      if (console.out().failed()) return 0;
    }
    if (failures == functions.size()) return *first_failure;
    if (failures)
      console.warn(fmt::format("left out {} functions and unnamed addresses; of the hottest, {}", failures,
                               printable(first_failure->message)),
                   first_failure->hint);
    return 0;
  }

 private:
  Result<uint32_t> choose_event(const profile::Profile& profile) const {
    if (profile.buckets().empty())
      return fail("there are no samples to annotate").with_hint("record for longer, or drop the filters");
    if (event_.empty()) return first_sampled_event(profile);
    std::vector<std::string> names;
    for (uint32_t event = 0; event < profile.totals().size(); ++event) {
      names.push_back(profile.replay().event_name(event));
      if (names.back() == event_ || names.back().starts_with(event_ + ':')) return event;
    }
    return fail("there are no samples of an event named '{}'", event_).with_hint("choose from: " + join(names, ", "));
  }

  Result<std::vector<replay::FunctionId>> choose_functions(const profile::Profile& profile, uint32_t event) const {
    std::vector<replay::FunctionId> chosen;
    std::vector<std::string> names;
    for (const auto& [id, period] : annotate::sampled_functions(profile, event, input_.replay.filter)) {
      const replay::Function& function = profile.frames().function(id);
      names.push_back(function.name);
      if (symbol_.empty() ? 100.0 * period / profile.totals()[event].period >= percent_limit_
                          : function.name == symbol_ || (function.symbol && function.symbol->name == symbol_))
        chosen.push_back(id);
    }
    if (!chosen.empty()) return chosen;
    if (symbol_.empty()) return fail("no function passes the filters").with_hint("'sonde report' shows what there is");
    const auto longer =
        std::find_if(names.begin(), names.end(), [&](auto& name) { return name.find(symbol_) != std::string::npos; });
    return fail("no samples fell in a function named '{}'", symbol_)
        .with_hint(longer != names.end()
                       ? fmt::format("did you mean '{}'?", *longer)
                       : suggest(symbol_, names, "'sonde report --no-children' lists those that have some"));
  }

  InputOptions input_;
  annotate::AnnotationOptions annotation_;
  annotate::PrintOptions print_;
  std::string symbol_, event_;
  double percent_limit_ = 0;
  bool stdio_ = false, tui_ = false, printing_ = false;
};

}  // namespace

CommandInfo annotate_command() {
  return {"annotate", "Show a function's source lines and instructions with their samples", "[OPTIONS] [SYMBOL]",
          create<Annotate>};
}

}  // namespace sonde::cmd
