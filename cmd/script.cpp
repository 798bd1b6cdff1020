#include <algorithm>

#include "sonde/output/header.h"
#include "sonde/output/script_text.h"
#include "support/analyses.h"
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

class Script : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options);
    options.value({'F', "fields", "LIST", "what to print: comm,tid,time,ip,sym... or +pid,-period"},
                  [this](std::string_view text) { return style_.fields.parse(text); });
    options.flag({0, "ns", "", "print times to the nanosecond"}, style_.nanoseconds);
    options.flag({0, "reltime", "", "print times from the first sample"}, style_.relative_time);
    options.flag({0, "deltatime", "", "print times from the sample before"}, style_.delta_time);
    options.flag({'G', "hide-call-graph", "", "print no stacks"}, style_.hide_stacks);
    options.flag({0, "full-source-path", "", "print whole paths with srcline"}, style_.full_source_path);
    options.flag({0, "show-task-events", "", "print forks, exits and renames too"}, style_.show_tasks);
    options.flag({0, "show-mmap-events", "", "print mappings too"}, style_.show_maps);
    options.flag({0, "show-switch-events", "", "print context switches too"}, style_.show_switches);
    options.flag({0, "show-lost-events", "", "print where records were lost"}, style_.show_lost);
    options.flag({0, "header", "", "print what the file says about the recording first"}, header_);
    options.flag({0, "header-only", "", "print only that"}, header_only_);
    options.flag({'l', "list", "", "list the built-in analyses and your own scripts"}, list_);
    input_.declare_filters(options, "cSC");
    input_.declare_symbols(options);
    options.parsed({'k', "", "FILE", "the same as --vmlinux"}, input_.replay.search.vmlinux, existing_elf);
    options.lacks(
        "-a --all-cpus -d --debug-mode -D --dump-raw-trace -I --show-info -L --Latency --addr-range --call-ret-trace "
        "--call-trace --demangle-kernel --dlarg --dlfilter --dump-unsorted-raw-trace --graph-function --guest-code "
        "--guestkallsyms --guestmodules --guestmount --guestvmlinux --insn-trace --itrace --list-dlfilters "
        "--max-blocks "
        "--per-event-dump --show-bpf-events --show-cgroup-events --show-kernel-path --show-namespace-events "
        "--show-on-off-events --show-round-events --show-text-poke-events --stitch-lbr --stop-bt --switch-off "
        "--switch-on --xed");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    if (list_) return list_analyses(console.out()), 0;
    if (!invocation.operands.empty()) return run_analysis(invocation, input_);
    const auto recording = SONDE_TRY(input_.open());
    SONDE_TRY(style_.fields.check(recording->metadata()));
    console.start_pager();
    if (header_ || header_only_) output::print_header(*recording, console.out());
    return header_only_ ? 0 : print_samples(*recording, console);
  }

 private:
  Result<int> print_samples(replay::Recording& recording, Console& console) {
    style_.inlined = input_.wants_inlined(recording);
    output::ScriptPrinter printer(recording.replay(), style_, console.out());
    SONDE_TRY(recording.play(printer, !console.out_is_terminal()));
    SONDE_TRY(console.finish());
    std::vector<perfdata::Notice> notices = shortcomings(recording, nullptr);
    for (const profile::UnnamedCode& code : printer.unnamed_code())
      notices.push_back(unnamed_code_notice(code, printer.samples()));
    print_notices(console, notices);
    return printer.samples() ? 0 : explain_no_samples(recording, console);
  }

  InputOptions input_;
  output::ScriptStyle style_;
  bool header_ = false, header_only_ = false, list_ = false;
};

}  // namespace

CommandInfo script_command() {
  return {"script", "Print a recording's samples, or run an analysis or a Python script on them",
          "[-i FILE] [OPTIONS]\n"
          "[-i FILE] -s SCRIPT.py [ARGS]\n"
          "record ANALYSIS [RECORD OPTIONS] [-- COMMAND]\n"
          "report ANALYSIS [ARGS] [-i FILE]\n"
          "ANALYSIS [ARGS] [-- COMMAND]",
          create<Script>};
}

}  // namespace sonde::cmd
