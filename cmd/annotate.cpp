#include "sonde/annotate/choice.h"
#include "sonde/base/escape.h"
#include "support/browse.h"
#include "support/command.h"
#include "support/profile_loader.h"

namespace sonde::cmd {
namespace {

class Annotate : public Command {
 public:
  void declare(OptionTable& options) override {
    options.allow_options_after_operands();
    input_.declare_path(options, "a recording, a bundle or a folder; repeat it to merge");
    options.text({'s', "symbol", "SYMBOL", "the function to annotate (default: all that have samples)"},
                 wanted_.symbol);
    options.text({'e', "event", "EVENT", "the event to show (default: the first)"}, wanted_.event);
    options.flag({0, "stdio", "", "print, even on a terminal"}, stdio_);
    options.flag({0, "stdio2", "", "the same"}, stdio_);
    options.flag({0, "tui", "", "open the browser (the default on a terminal)"}, tui_);
    options.flag({'n', "show-nr-samples", "", "add a column of sample counts"}, print_.samples);
    options.flag({0, "show-total-period", "", "add a column of periods"}, print_.periods);
    options.real({0, "percent-limit", "PERCENT", "without a symbol, skip functions under this share"},
                 wanted_.percent_limit);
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
    if (invocation.operands.size() + !wanted_.symbol.empty() > 1) return usage_error("name one symbol at most");
    if (!invocation.operands.empty()) wanted_.symbol = invocation.operands[0];
    const bool interactive = !stdio_ && (tui_ || tui::terminal_is_usable());
    input_.replay.filter_moments_only = true;
    input_.replay.runtime_frames = replay::RuntimeFrames::kNone;  // it is machine code that is listed
    profile::ProfileOptions keep{.stacks = interactive, .leaf_addresses = true};
    if (interactive) tui::keep_for_browser(keep);
    report::Origin origin;
    const ProfileLoader loader{.options = input_,
                               .keep = [&](replay::Replay*) { return keep; },
                               .on_recording = [&](auto recording) { origin.add_recording(*recording, false); }};
    const profile::Profile profile = SONDE_TRY(loader.load(SONDE_TRY(chosen_inputs(input_.paths, console))));
    replay::print_notices(console, profile.notices());
    wanted_.filter = input_.replay.filter;
    const annotate::Choice choice = SONDE_TRY(annotate::choose(profile, wanted_));

    std::vector<Error> failures;
    for (const replay::FunctionId function : choice.functions) {
      auto annotation =
          annotate::annotate(profile, choice.event, wanted_.filter, profile.frames().function(function), annotation_);
      if (!annotation) {
        failures.push_back(annotation.take_error());
      } else if (interactive) {
        SONDE_TRY(browse(origin, profile, browser_options(choice.event), function));
        return 0;
      } else {
        print(*annotation, console);
        if (console.out().failed()) return 0;
      }
    }
    if (failures.size() == choice.functions.size()) return failures[0];
    if (!failures.empty())
      console.warn(fmt::format("left out {} functions and unnamed addresses; of the hottest, {}", failures.size(),
                               printable(failures[0].message)),
                   failures[0].hint);
    return 0;
  }

 private:
  tui::BrowserOptions browser_options(uint32_t event) const {
    return {.histogram = {.event = event, .children = false, .filter = wanted_.filter},
            .show_samples = print_.samples,
            .show_periods = print_.periods,
            .annotation = annotation_};
  }

  void print(const annotate::Annotation& annotation, Console& console) {
    if (!printing_) console.start_pager();
    printing_ = true;
    print_.colour = console.colour();
    annotate::print_annotation(annotation, print_, console.out());
  }

  InputOptions input_;
  annotate::Wanted wanted_;
  annotate::AnnotationOptions annotation_;
  annotate::PrintOptions print_;
  bool stdio_ = false, tui_ = false, printing_ = false;
};

}  // namespace

CommandInfo annotate_command() {
  return {"annotate", "Show a function's source lines and instructions with their samples", "[OPTIONS] [SYMBOL]",
          create<Annotate>};
}

}  // namespace sonde::cmd
