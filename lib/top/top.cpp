#include "sonde/top/top.h"

#include <algorithm>

#include "sonde/base/haste.h"
#include "sonde/base/progress.h"
#include "sonde/profile/filter_check.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/report/header.h"
#include "sonde/report/table.h"
#include "sonde/top/live_profile.h"

namespace sonde::top {
namespace {

// Says when an update is due.
class Schedule {
 public:
  Schedule(const TopOptions& options, uint64_t first_delay)
      : delay_(options.delay_nanos), iterations_(options.iterations), due_(monotonic_nanos() + first_delay) {}

  // One that is late keeps the rhythm, unless that would leave the next too few samples.
  bool take_update() {
    const uint64_t now = monotonic_nanos();
    if (now < due_) return false;
    due_ = std::max(due_ + delay_, now + delay_ / 2);
    ++updates_;
    return true;
  }
  bool has_had_enough() const { return iterations_ && updates_ >= iterations_; }

 private:
  uint64_t delay_;
  uint64_t iterations_;
  uint64_t due_;
  uint64_t updates_ = 0;
};

Result<profile::ProfileOptions> settle_options(TopOptions& options, bool as_perf) {
  report::ReportOptions& table = options.table;
  const bool has_stacks = options.recorder.stacks != record::Stacks::kNone;
  table.branches = options.recorder.sampling.branch_filter != 0;
  profile::ProfileOptions keep = table.settle({.has_stacks = has_stacks, .only_tracepoints = false});
  if (options.interactive) keep.stacks = has_stacks && !*table.branches;
  options.browser.histogram = table.histogram(0);
  options.browser.histogram.relative = false;
  options.browser.by_self = !as_perf && table.leaves_order_open();
  // The text has room for few rows, and by Children the outermost callers would fill it.
  if (options.browser.by_self && table.children) table.order = {profile::Figure::kSelf};
  options.browser.relative = table.relative;
  options.browser.order = table.style.graph.order;
  options.browser.row_limit = table.style.percent_limit;
  options.browser.show_samples = table.style.show_samples;
  options.browser.show_periods = table.style.show_period;
  if (keep.payloads) return usage_error("top cannot sort by trace").with_hint("use 'sonde record' and 'sonde report'");
  SONDE_TRY(profile::refuse_label_keys(keep));
  if (options.interactive) tui::keep_for_browser(keep);
  options.recorder.sampling.cpu = keep.cpus;
  options.recorder.sampling.cgroups |= std::ranges::count(table.keys, profile::SortKey::kCgroup) > 0;
  return keep;
}

Status print_tables(const TopOptions& options, const LiveProfile& live, bool colour, Output& out) {
  constexpr std::string_view kClearScreen = "\x1b[H\x1b[2J";
  report::ReportStyle style = options.table.style;
  style.colour = colour;
  style.row_limit = options.entries;
  if (colour) out.write(kClearScreen);
  if (live.profile().buckets().empty()) out.print("# sonde top: {}\n\n", live.status(0));
  profile::HistogramOptions histogram = options.table.histogram(0);
  for (histogram.event = 0; histogram.event < live.profile().totals().size(); ++histogram.event) {
    if (!live.profile().totals()[histogram.event].period) continue;
    out.print("# sonde top: {}\n", live.status(histogram.event));
    const profile::Histogram table(live.profile(), histogram);
    if (table.rows().empty() && histogram.filter.selects_any())
      out.print("# {}\n", profile::no_sample_passes().message);
    report::print_report_table(table, style, out);
  }
  return out.flush();
}

Status watch_in_browser(const TopOptions& options, record::LiveReplay& capture, LiveProfile& live) {
  tui::Browser browser = SONDE_TRY(tui::Browser::open(live.profile(), options.browser));
  browser.set_status("collecting samples");
  Schedule schedule(options, std::min(options.delay_nanos, kNanosPerSecond));
  while (browser.step(0) && !schedule.has_had_enough()) {
    if (!SONDE_TRY(capture.wait(browser.key_fd()))) break;
    live.catch_up();
    if (!schedule.take_update()) continue;
    if (browser.options().frozen) {
      live.skip_interval();
      continue;
    }
    live.update(!browser.options().zeroing);
    browser.set_profile(live.profile());
    browser.set_status(live.status(browser.options().histogram.event));
    browser.set_notices(live.notices());
  }
  return {};
}

// Returns whether the capture ended before the user had had enough.
Result<bool> watch_as_text(const TopOptions& options, record::LiveReplay& capture, LiveProfile& live, bool colour,
                           Output& out) {
  Schedule schedule(options, options.delay_nanos);
  while (!schedule.has_had_enough()) {
    if (!SONDE_TRY(capture.wait())) return true;
    live.catch_up();
    if (!schedule.take_update()) continue;
    live.update(!options.browser.zeroing);
    SONDE_TRY(print_tables(options, live, colour, out));
  }
  return false;
}

}  // namespace

Status run_top(TopOptions options, Output& out, const Console& console) {
  const profile::ProfileOptions keep = SONDE_TRY(settle_options(options, console.as_perf));
  if (options.recorder.realtime_priority) SONDE_TRY(run_in_real_time(options.recorder.realtime_priority));
  const auto capture = SONDE_TRY(record::LiveReplay::open(options.recorder, options.replay, console));
  LiveProfile live(*capture, keep);
  options.browser.information = report::describe_recording(capture->metadata());
  SONDE_TRY(capture->start());
  bool owes_last_table = false;
  if (options.interactive)
    SONDE_TRY(watch_in_browser(options, *capture, live));
  else
    owes_last_table = SONDE_TRY(watch_as_text(options, *capture, live, console.colour(), out));
  SONDE_TRY(capture->finish());
  if (owes_last_table) {
    live.catch_up();
    live.update(!options.browser.zeroing);
    SONDE_TRY(print_tables(options, live, console.colour(), out));
  }
  replay::print_notices(console, live.notices());
  const profile::HistogramOptions& histogram = options.browser.histogram;
  replay::print_notices(console, profile::unmatched_filters(live.profile(), histogram.filter, histogram.children));
  return {};
}

}  // namespace sonde::top
