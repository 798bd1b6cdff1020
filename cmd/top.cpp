#include "sonde/top/top.h"

#include "support/browse.h"
#include "support/input.h"
#include "support/record_options.h"
#include "support/table_options.h"

namespace sonde::cmd {
namespace {

class Top : public Command {
 public:
  void declare(OptionTable& options) override {
    declare_events(options, top_.recorder.events);
    declare_target(options, top_.recorder.target);
    declare_sampling(options, top_.recorder);
    options.parsed({'d', "delay", "SECONDS", "the time between updates, as in 1 or 500ms (default: 2)"},
                   top_.delay_nanos, [](std::string_view text) -> Result<uint64_t> {
                     const uint64_t nanos = SONDE_TRY(parse_duration(text));
                     if (nanos < kNanosPerSecond / 5) return fail("the least is 0.2 seconds");
                     return nanos;
                   });
    options.flag({'z', "zero", "", "start each update from zero, without decay"}, top_.browser.zeroing);
    options.flag({0, "stdio", "", "print a table at each update, even on a terminal"}, stdio_);
    options.flag({0, "tui", "", "open the browser (the default on a terminal)"}, tui_);
    options.number({'E', "entries", "N", "with --stdio, rows in each table (default: 20)"}, top_.entries);
    options.number({0, "iterations", "N", "stop after this many updates"}, top_.iterations);
    declare_table(options, 0, top_.table);
    replay::Filter& filter = top_.table.filter;
    options.flag({'K', "hide_kernel_symbols", "", "leave out the kernel's functions"}, filter.hides_kernel);
    options.flag({'U', "hide_user_symbols", "", "leave out those of user space"}, filter.hides_user);
    options.list({0, "comms", "LIST", "only these commands"}, filter.comms, ',');
    options.list({0, "dsos", "LIST", "only these programs and libraries"}, filter.objects, ',');
    options.list({0, "symbols", "LIST", "only these functions"}, filter.symbols, ',');
    input_.declare_symbols(options);
    input_.declare_runtime_frames(options);
    options.parsed({'k', "", "FILE", "the same as --vmlinux"}, input_.replay.search.vmlinux, existing_elf);
    declare_annotation(options, top_.browser.annotation);
    input_.declare_switches(options);
    options.needless({0, "force", "", "for perf's sake; sonde reads any file that it may"});
    options.lacks(
        "-D --dump-symtab -f --count-filter --addr2line --branch-history --group --group-sort-idx --overwrite "
        "--raw-trace --stitch-lbr --sym-annotate");
  }

  void declare_settings(SettingTable& settings) override {
    declare_sampling_settings(settings, "top", top_.recorder);
    declare_table_settings(settings, "top", top_.table);
    declare_annotation_settings(settings, top_.browser.annotation);
    settings.flag("tui.top", may_browse_);
  }

  Result<int> run(Invocation& invocation) override {
    if (!invocation.operands.empty())
      return usage_error("top watches what is running already, and takes no command")
          .with_hint("start it first and give -p PID, or use 'sonde record'");
    if (input_.inlined.value_or(false))
      return usage_error("top cannot show inlined calls")
          .with_hint("use 'sonde record -g' and 'sonde report --inline'");
    top_.interactive = !stdio_ && (tui_ || (may_browse_ && !top_.table.needs_text() && tui::terminal_is_usable()));
    top_.replay = input_.replay;
    sign_recording(invocation, top_.recorder);
    SONDE_TRY(top::run_top(top_, invocation.console.out(), invocation.console));
    return 0;
  }

 private:
  top::TopOptions top_;
  InputOptions input_;
  bool stdio_ = false;
  bool tui_ = false;
  bool may_browse_ = true;
};

}  // namespace

CommandInfo top_command() {
  return {"top", "Show live where the time goes, in the system or in chosen processes", "[OPTIONS] [-p PID]",
          create<Top>};
}

}  // namespace sonde::cmd
