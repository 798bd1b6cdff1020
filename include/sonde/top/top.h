// All of `sonde top`: a live profile, in the browser or as a table at each update.
#pragma once

#include "sonde/base/console.h"
#include "sonde/record/options.h"
#include "sonde/replay/replay.h"
#include "sonde/tui/browser.h"

namespace sonde::top {

struct TopOptions {
  record::RecorderOptions recorder;
  replay::ReplayOptions replay;
  // The tables follow these too.
  tui::BrowserOptions browser{.histogram = {.keys = {profile::SortKey::kObject, profile::SortKey::kSymbol}},
                              .live = true};
  bool group_unnamed = true;
  bool interactive = false;
  uint64_t delay_nanos = 2 * kNanosPerSecond;  // between updates
  uint64_t iterations = 0;                     // 0 for no limit
  size_t entries = 20;                         // in each table
};

// Tables go to `out`, and messages to the console.
Status run_top(TopOptions options, Output& out, const Console& console);

}  // namespace sonde::top
