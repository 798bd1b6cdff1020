// Words for everything that makes a result less than whole.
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
    notices.push_back({fmt::format("skipped {} malformed records", format_count(losses.malformed))});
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

void add_unnamed_code(const profile::Profile& profile, std::vector<Notice>& notices) {
  uint64_t samples = 0;
  for (const profile::Totals& totals : profile.totals()) samples += totals.samples;
  for (const auto& [object, leaf_samples, stack_samples] : profile::unnamed_code(profile)) {
    std::string extent = fmt::format("{} of samples", share_of(leaf_samples, samples));
    if (stack_samples > leaf_samples)
      extent = (leaf_samples ? extent + ", and " : "") +
               fmt::format("frames in {} of stacks", share_of(stack_samples, samples));
    notices.push_back({fmt::format("no symbols for {} in {}: {}", extent, object->path(), object->problem().message),
                       object->problem().hint, is_material(leaf_samples, samples)});
  }
}

}  // namespace

std::vector<Notice> shortcomings(replay::Recording& recording, const profile::Profile* profile) {
  std::vector<Notice> notices = recording.reader().notices();
  const replay::Losses losses = recording.replay().losses();
  const auto& counts = recording.reader().facts().record_counts;
  add_losses(losses, counts.contains(PERF_RECORD_SAMPLE) ? counts.at(PERF_RECORD_SAMPLE) : 0, notices);
  add_cut_stacks(losses, notices);
  if (profile) add_unnamed_code(*profile, notices);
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

}  // namespace sonde::cmd
