// All of `sonde top`: a live profile, in the browser or as a table at each update.
#pragma once

#include "sonde/base/console.h"
#include "sonde/record/options.h"
#include "sonde/replay/replay.h"
#include "sonde/report/report.h"
#include "sonde/tui/browser.h"

namespace sonde::top {

struct TopOptions {
  record::RecorderOptions recorder;
  replay::ReplayOptions replay;
  report::ReportOptions table{.keys = {profile::SortKey::kObject, profile::SortKey::kSymbol}, .group_unnamed = true};
  tui::BrowserOptions browser{.live = true};  // what it shares with `table` is taken from there
  bool interactive = false;
  uint64_t delay_nanos = 2 * kNanosPerSecond;  // between updates
  uint64_t iterations = 0;                     // 0 for no limit
  size_t entries = 20;                         // in each table
};

// Tables go to `out`, and messages to the console.
Status run_top(TopOptions options, Output& out, const Console& console);

}  // namespace sonde::top
