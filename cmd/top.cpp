#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/report/header.h"
#include "sonde/report/table.h"
#include "support/browse.h"
#include "support/live_profile.h"
#include "support/record_session.h"

namespace sonde::cmd {
namespace {

class Top : public Command {
 public:
  void declare(OptionTable& options) override {
    capture_.events.declare(options);
    capture_.target.declare(options);
    capture_.declare_sampling(options);
    options.parsed({'d', "delay", "SECONDS", "the time between updates, as in 1 or 500ms (default: 2)"}, delay_,
                   [](std::string_view text) -> Result<uint64_t> {
                     const uint64_t nanos = SONDE_TRY(parse_duration(text));
                     if (nanos < kNanosPerSecond / 5) return fail("the least is 0.2 seconds");
                     return nanos;
                   });
    options.flag({'z', "zero", "", "start each update from zero, without decay"}, browser_.zeroing);
    options.flag({0, "stdio", "", "print a table at each update, even on a terminal"}, stdio_);
    options.flag({0, "tui", "", "open the browser (the default on a terminal)"}, tui_);
    options.number({'E', "entries", "N", "with --stdio, rows in each table (default: 20)"}, entries_);
    options.number({0, "iterations", "N", "stop after this many updates"}, iterations_);
    options.parsed({'s', "sort", "KEYS", "group by comm, pid, tid, tgid, dso, symbol, cpu, srcline or srcfile"},
                   browser_.histogram.keys, profile::parse_sort_keys);
    options.flag({0, "children", "", "with -g, add up each function's callees (the default)"},
                 browser_.histogram.children);
    options.flag({'n', "show-nr-samples", "", "add a column of sample counts"}, browser_.show_samples);
    options.flag({0, "show-total-period", "", "add a column of periods"}, browser_.show_periods);
    options.real({0, "percent-limit", "PERCENT", "leave out rows below this share"}, browser_.row_limit);
    replay::Filter& filter = browser_.histogram.filter;
    options.list({0, "comms", "LIST", "only these commands"}, filter.comms, ',');
    options.list({0, "dsos", "LIST", "only these programs and libraries"}, filter.objects, ',');
    options.list({0, "symbols", "LIST", "only these functions"}, filter.symbols, ',');
    input_.declare_symbols(options);
    options.parsed({'k', "", "FILE", "the same as --vmlinux"}, input_.replay.search.vmlinux, existing_elf);
    declare_annotation(options, browser_.annotation);
    options.lacks(
        "-b --branch-any -j --branch-filter -D --dump-symtab -f --count-filter -K --hide_kernel_symbols -U "
        "--hide_user_symbols -r --realtime -w --column-widths --all-cgroups --demangle-kernel --fields --force --group "
        "--group-sort-idx --hierarchy --ignore-callees --ignore-vmlinux --namespaces --num-thread-synthesize --objdump "
        "--overwrite --percentage --prefix --prefix-strip --proc-map-timeout --raw-trace --stitch-lbr --switch-off "
        "--switch-on --sym-annotate");
  }

  Result<int> run(Invocation& invocation) override {
    if (!invocation.operands.empty())
      return usage_error("top watches what is running already, and takes no command")
          .with_hint("start it first and give -p PID, or use 'sonde record'");
    const bool interactive = !stdio_ && (tui_ || tui::terminal_is_usable());
    const profile::ProfileOptions keep = SONDE_TRY(settle_options(interactive));
    std::optional<LiveProfile> live;  // outlives the session, whose thread writes to it
    const auto session = SONDE_TRY(RecordSession::open(capture_, {}, invocation));
    const perfdata::Metadata metadata = session->metadata();
    live.emplace(metadata, input_.replay, keep);
    browser_.information = report::describe_recording(metadata);
    SONDE_TRY(session->start(*live));
    Console& console = invocation.console;
    const bool ended =
        SONDE_TRY(interactive ? watch_in_browser(*session, *live) : watch_as_text(*session, *live, console));
    SONDE_TRY(session->finish());
    if (ended && !interactive) {
      live->catch_up(true);
      live->update(!browser_.zeroing);
      SONDE_TRY(print(*live, console));
    }
    print_notices(console, live->notices());
    return 0;
  }

 private:
  Result<profile::ProfileOptions> settle_options(bool interactive) {
    profile::ProfileOptions keep{.stacks = capture_.stacks != Stacks::kNone};
    profile::keep_for_keys(browser_.histogram.keys, keep);
    if (keep.payloads)
      return usage_error("top cannot sort by trace").with_hint("use 'sonde record' and 'sonde report'");
    if (input_.inlined.value_or(false))
      return usage_error("top cannot show inlined calls")
          .with_hint("use 'sonde record -g' and 'sonde report --inline'");
    if (interactive) tui::keep_for_browser(keep);
    capture_.sampling.cpu = keep.cpus;
    browser_.histogram.children &= keep.stacks;
    input_.replay.live = true;
    return keep;
  }

  bool is_due(uint64_t& due) {
    const uint64_t now = monotonic_nanos();
    if (now < due) return false;
    due = std::max(due + delay_, now + delay_ / 2);
    ++updates_;
    return true;
  }
  bool has_had_enough() const { return iterations_ && updates_ >= iterations_; }

  // Both return whether the capture ended before the user had had enough.
  Result<bool> watch_in_browser(RecordSession& session, LiveProfile& live) {
    tui::Browser browser = SONDE_TRY(tui::Browser::open(live.profile(), browser_));
    browser.set_status("collecting samples");
    for (uint64_t due = monotonic_nanos() + std::min(delay_, kNanosPerSecond); browser.step(0) && !has_had_enough();) {
      if (!SONDE_TRY(session.step(browser.key_fd()))) return true;
      live.catch_up();
      if (!is_due(due)) continue;
      if (browser.options().frozen) {
        live.skip_interval();
        continue;
      }
      live.update(!browser.options().zeroing);
      browser.set_profile(live.profile());
      browser.set_status(live.status(browser.options().histogram.event));
      browser.set_notices(live.notices());
    }
    return false;
  }

  Result<bool> watch_as_text(RecordSession& session, LiveProfile& live, Console& console) {
    for (uint64_t due = monotonic_nanos() + delay_; !has_had_enough();) {
      if (!SONDE_TRY(session.step())) return true;
      live.catch_up();
      if (!is_due(due)) continue;
      live.update(!browser_.zeroing);
      SONDE_TRY(print(live, console));
    }
    return false;
  }

  Status print(const LiveProfile& live, Console& console) const {
    Output& out = console.out();
    report::ReportStyle style{.percent_limit = browser_.row_limit,
                              .show_samples = browser_.show_samples,
                              .show_period = browser_.show_periods,
                              .colour = console.colour()};
    style.row_limit = entries_;
    if (capture_.stacks == Stacks::kNone) style.graph.layout = report::CallGraphStyle::Layout::kNone;
    if (console.colour()) out.write("\x1b[H\x1b[2J");
    if (live.profile().buckets().empty()) out.print("# sonde top: {}\n\n", live.status(0));
    profile::HistogramOptions options = browser_.histogram;
    for (options.event = 0; options.event < live.profile().totals().size(); ++options.event) {
      if (!live.profile().totals()[options.event].period) continue;
      out.print("# sonde top: {}\n", live.status(options.event));
      report::print_report_table(profile::Histogram(live.profile(), options), style, out);
    }
    return out.flush();
  }

  CaptureOptions capture_;
  InputOptions input_;
  tui::BrowserOptions browser_{.histogram = {.keys = {profile::SortKey::kObject, profile::SortKey::kSymbol}},
                               .live = true};
  uint64_t delay_ = 2 * kNanosPerSecond, iterations_ = 0, updates_ = 0;
  size_t entries_ = 20;
  bool stdio_ = false, tui_ = false;
};

}  // namespace

CommandInfo top_command() {
  return {"top", "Show live where the time goes, in the system or in chosen processes", "[OPTIONS] [-p PID]",
          create<Top>};
}

}  // namespace sonde::cmd
