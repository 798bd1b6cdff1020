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
    options.flag({'l', "print-line", "", "list the hottest source lines (on, except under the name perf)"},
                 print_.hot_lines);
    declare_annotation(options, annotation_);
    input_.declare_symbols(options);
    input_.declare_filters(options, "dC");
    options.parsed({'k', "", "FILE", "the same as --vmlinux"}, input_.replay.search.vmlinux, existing_elf);
    options.flag({'P', "full-paths", "", "print the whole paths of objects and source files"}, annotation_.full_paths);
    options.flag({'D', "dump-raw-trace", "", "print every record instead, as report -D does"}, dumps_);
    declare_colour(options, colour_);
    options.needless({'m', "modules", "", "name the functions of kernel modules (always on)"});
    options.needless({0, "skip-missing", "", "go on past functions whose code is not at hand (always on)"});
    options.needless({0, "skip-empty", "", "pass over events without samples (always on)"});
    declare_needless_for_reading(options);
    options.lacks("--gtk --group --data-type --insn-stat --type-stat");
  }

  void declare_settings(SettingTable& settings) override {
    declare_annotation_settings(settings, annotation_);
    settings.flag("annotate.show_nr_samples", print_.samples);
    settings.flag("annotate.show_total_period", print_.periods);
    settings.flag("annotate.demangle", input_.replay.search.demangle);
    settings.flag("tui.annotate", may_browse_);
    settings.value("annotate.demangle_kernel", only_as(true));
    settings.value("annotate.show_linenr", only_as(true));
    settings.value("annotate.show_nr_jumps", only_as(false));
    settings.value("annotate.use_offset", only_as(false));
    settings.lacks("annotate.objdump annotate.addr2line annotate.jump_arrows annotate.offset_level");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    if (invocation.operands.size() + !wanted_.symbol.empty() > 1) return usage_error("name one symbol at most");
    if (!invocation.operands.empty()) wanted_.symbol = invocation.operands[0];
    if (dumps_) {
      SONDE_TRY(input_.dump(SONDE_TRY(chosen_inputs(input_.paths, console)), {}, console));
      return 0;
    }
    const bool interactive = !stdio_ && (tui_ || (may_browse_ && tui::terminal_is_usable()));
    input_.replay.filter_moments_only = true;
    input_.replay.runtime_frames = replay::RuntimeFrames::kNone;  // it is machine code that is listed
    profile::ProfileOptions keep{.stacks = interactive, .leaf_addresses = true};
    if (interactive) tui::keep_for_browser(keep);
    report::Origin origin;
    const ProfileLoader loader{.options = input_,
                               .keep = [&](replay::Replay*) { return keep; },
                               .unites_core_types = !names_core_type({wanted_.event}),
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
      console.show({.message = fmt::format("left out {} functions and unnamed addresses; of the hottest, {}",
                                           failures.size(), printable(failures[0].message)),
                    .hint = failures[0].hint,
                    .is_beyond_perf = true});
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
    print_.colour = colour_.value_or(console.colour());
    print_.as_perf = console.as_perf;
    annotate::print_annotation(annotation, print_, console.out());
  }

  InputOptions input_;
  annotate::Wanted wanted_;
  annotate::AnnotationOptions annotation_;
  annotate::PrintOptions print_;
  bool stdio_ = false, tui_ = false, printing_ = false, dumps_ = false, may_browse_ = true;
  std::optional<bool> colour_;
};

}  // namespace

CommandInfo annotate_command() {
  return {"annotate", "Show a function's source lines and instructions with their samples", "[OPTIONS] [SYMBOL]",
          create<Annotate>};
}

}  // namespace sonde::cmd
