// `sonde report`, short of its browser: what the options come to for a recording, and the text or JSON.
#pragma once

#include <optional>
#include <vector>

#include "sonde/profile/counting.h"
#include "sonde/report/origin.h"
#include "sonde/report/table.h"

namespace sonde::report {

struct ReportOptions {
  std::vector<profile::SortKey> keys;  // the usual ones, or empty for perf's; once settled, all of them
  profile::FieldList sorting, fields;  // -s and -F
  profile::Shaping shaping;
  std::optional<bool> branches;  // by default where the recording has them, if `follows_perf`
  bool follows_perf = false;
  bool relative = false, needs_parent = false, full_source_paths = false;  // see profile::HistogramOptions
  bool thread_counts = false;
  replay::Filter filter;
  ReportStyle style;
  bool children = true;
  bool json = false;
  bool wall = false;             // the samples are on the wall clock
  bool graph_asked_for = false;  // JSON has call trees only then
  bool header = false;
  std::optional<bool> group_unnamed;  // by default, only where the reader is a person

  // Fills in perf's defaults, which depend on the inputs, and says what the profile has to keep.
  profile::ProfileOptions settle(const SampleTraits& traits);
  // Once settled.
  profile::HistogramOptions histogram(uint32_t event) const;
  // Whether an option has been given that the browser has no use for.
  bool needs_text() const;
  // Whether the text gives Self to the function that waited. Output for programs leaves it where it was sampled.
  bool charges_waiters() const { return wall && !json && style.separator.empty(); }
  // Whether no order has been asked for, so that a view of few rows may put the greatest Self first. Once settled.
  bool leaves_order_open() const;

  std::vector<profile::Field> order;  // set by settle()
};

// A table for each event that has samples.
void write_report(const Origin& origin, const profile::Profile& profile, const ReportOptions& options, Output& out);

}  // namespace sonde::report
