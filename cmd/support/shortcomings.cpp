// Words for everything that makes a result less than whole.
#include <algorithm>
#include <numeric>

#include "sonde/base/escape.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

using perfdata::Notice;
using perfdata::StackEnd;

std::string share_of(uint64_t part, uint64_t whole) {
  const double percent = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  return percent < 0.005 ? "<0.01%" : fmt::format("{:.2f}%", percent);
}

// Below one in a hundred, a shortcoming is counted in a note; from there on it is a warning with its remedy.
bool is_material(uint64_t part, uint64_t whole) { return part * 100 >= whole; }

void add_losses(const replay::Losses& losses, uint64_t samples, std::vector<Notice>& notices) {
  if (losses.lost)
    notices.push_back({fmt::format("{} samples were lost while recording ({} of all)", format_count(losses.lost),
                                   share_of(losses.lost, losses.lost + samples)),
                       "record with a larger ring (-m) or a lower rate (-F)"});
  if (losses.throttles)
    notices.push_back({fmt::format("the kernel throttled sampling {} times, so some time was not sampled",
                                   format_count(losses.throttles)),
                       "record at a lower rate (-F)", false});
  if (losses.malformed)
    notices.push_back(
        {fmt::format("skipped {} malformed records, whose stacks or other fields claim more than the record holds (the "
                     "limit is 65,535 bytes)",
                     format_count(losses.malformed))});
  if (losses.unknown_event)
    notices.push_back({fmt::format("skipped {} samples of events that the file does not describe",
                                   format_count(losses.unknown_event))});
  if (losses.out_of_order)
    notices.push_back(
        {fmt::format("{} records were too far out of time order to be put back", format_count(losses.out_of_order)), "",
         false});
}

void add_cut_stacks(const replay::Losses& losses, std::vector<Notice>& notices) {
  struct Cause {
    StackEnd end;
    const char *why, *hint;
  };
  static constexpr Cause kCauses[] = {
      {StackEnd::kWindow, "they are deeper than the copied stack window",
       "record with a larger window: --call-graph auto,65000"},
      {StackEnd::kNoRule, "they pass through code with neither unwind rules nor a frame pointer",
       "build that code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer"},
      {StackEnd::kMissingObject, "they pass through a program or library that could not be read",
       "give --symfs a folder that has it, or use 'sonde archive' on the recording machine"},
      {StackEnd::kBadAddress, "they lead to an address outside all code, as during exec", ""},
      {StackEnd::kDepthLimit, "they are deeper than the limit on frames",
       "for frame pointers, raise kernel.perf_event_max_stack"},
      {StackEnd::kFramePointer, "their chain of frame pointers ends before a known start of a thread",
       "'sonde record -g' needs no frame pointers"},
  };
  const uint64_t stacks = std::accumulate(losses.stack_ends.begin(), losses.stack_ends.end(), uint64_t{0});
  for (const auto& [end, why, hint] : kCauses)
    if (const uint64_t count = losses.stack_ends[static_cast<size_t>(end)])
      notices.push_back({fmt::format("{} of stacks ({} of {}) are cut short and do not reach their root: {}",
                                     share_of(count, stacks), format_count(count), format_count(stacks), why),
                         hint, is_material(count, stacks)});
}

uint64_t sample_records(replay::Recording& recording) {
  const auto& counts = recording.reader().facts().record_counts;
  return counts.contains(PERF_RECORD_SAMPLE) ? counts.at(PERF_RECORD_SAMPLE) : 0;
}

}  // namespace

Notice unnamed_code_notice(const profile::UnnamedCode& code, uint64_t samples) {
  std::vector<std::string> extent;
  if (code.leaf_samples) extent.push_back(share_of(code.leaf_samples, samples) + " of samples");
  if (code.stack_samples > code.leaf_samples)
    extent.push_back("frames of " + share_of(code.stack_samples, samples) + " of stacks");
  const Error& problem = code.object->problem();
  return {fmt::format("{}: no symbols for {}: {}", code.object->path(), join(extent, " and "), problem.message),
          problem.hint, is_material(code.leaf_samples, samples)};
}

std::vector<Notice> shortcomings(replay::Replay& replay, uint64_t samples, const profile::Profile* profile) {
  std::vector<Notice> notices;
  add_losses(replay.losses(), samples, notices);
  add_cut_stacks(replay.losses(), notices);
  if (const auto& problem = replay.tracepoints().problem()) notices.push_back({problem->message});
  if (!profile) return notices;
  uint64_t counted = 0;
  for (const profile::Totals& totals : profile->totals()) counted += totals.samples;
  for (const profile::UnnamedCode& code : profile::unnamed_code(*profile))
    notices.push_back(unnamed_code_notice(code, counted));
  return notices;
}

std::vector<Notice> shortcomings(replay::Recording& recording, const profile::Profile* profile) {
  std::vector<Notice> notices = recording.reader().notices();
  for (Notice& notice : shortcomings(recording.replay(), sample_records(recording), profile))
    notices.push_back(std::move(notice));
  return notices;
}

void print_notices(const Console& console, const std::vector<Notice>& notices) {
  // A system-wide recording from another machine lacks hundreds of objects, all for one reason.
  constexpr size_t kMostShown = 24;
  const size_t shown = console.verbosity > 0 ? notices.size() : std::min(notices.size(), kMostShown);
  std::vector<std::string_view> hints_given;
  for (const Notice& notice : std::span(notices).first(shown)) {
    const bool fresh = std::find(hints_given.begin(), hints_given.end(), notice.hint) == hints_given.end();
    const std::string_view hint = fresh ? std::string_view(notice.hint) : "";
    if (notice.is_warning || !console.quiet) hints_given.push_back(notice.hint);
    if (notice.is_warning)
      console.warn(printable(notice.message), hint);
    else
      console.note(printable(notice.message) + (hint.empty() ? "" : "\nhint: " + notice.hint));
  }
  if (shown < notices.size()) console.note(fmt::format("and {} more, which -v lists", notices.size() - shown));
}

void write_shortcomings_json(replay::Recording& recording, const profile::Profile& profile,
                             const std::vector<Notice>& notices, JsonWriter& json) {
  // In the order of StackEnd.
  constexpr std::string_view kEnds[] = {
      "", "whole", "window", "no_rule", "missing_object", "bad_address", "depth_limit", "frame_pointer"};
  const replay::Losses losses = recording.replay().losses();
  json.field("lost_samples", losses.lost).key("stacks").begin_object();
  for (size_t end = 1; end < std::size(kEnds); ++end) json.field(kEnds[end], losses.stack_ends[end]);
  json.end_object().key("missing_symbols").begin_array();
  for (const profile::UnnamedCode& code : profile::unnamed_code(profile)) {
    json.begin_object()
        .field("path", code.object->path())
        .field("samples", code.leaf_samples)
        .field("stacks", code.stack_samples);
    json.field("reason", code.object->problem().message).field("hint", code.object->problem().hint).end_object();
  }
  json.end_array().key("warnings").begin_array();
  for (const Notice& notice : notices)
    if (notice.is_warning) json.value(notice.message);
  json.end_array();
}

Result<int> explain_no_samples(replay::Recording& recording, const Console& console) {
  const std::vector<Notice> damage = recording.reader().notices();
  if (sample_records(recording) > 0)
    console.warn("no sample passes the filters", "'sonde script' without them shows what there is");
  else if (std::any_of(damage.begin(), damage.end(), [](const Notice& notice) { return notice.is_warning; }))
    return fail("no whole sample is left in the recording").with_hint("copy it again, or record again");
  else
    console.warn("the recording has no samples", "record for longer, or at a higher rate (-F)");
  return 0;
}

}  // namespace sonde::cmd
