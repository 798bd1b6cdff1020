#include "sonde/replay/shortcomings.h"

#include <algorithm>
#include <numeric>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::replay {
namespace {

using perfdata::StackEnd;

std::string share_of(uint64_t part, uint64_t whole) {
  const double percent = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  constexpr double kRoundsToZero = 0.005;
  return percent < kRoundsToZero ? "<0.01%" : fmt::format("{:.2f}%", percent);
}

// Below one in a hundred, a shortcoming is counted in a note; from there on it is a warning with its remedy.
bool is_material(uint64_t part, uint64_t whole) { return part * 100 >= whole; }

void add_losses(const Losses& losses, uint64_t samples, std::vector<Notice>& notices) {
  constexpr const char* kLargerRing = "record with a larger ring (-m) or a lower rate (-F)";
  const std::string lost = format_count(losses.lost);
  if (losses.lost && losses.lost_may_be_other_records)
    notices.push_back({fmt::format("{} records were lost while recording (at most {} of all samples)", lost,
                                   share_of(losses.lost, losses.lost + samples)),
                       kLargerRing});
  else if (losses.lost)
    notices.push_back({fmt::format("{} samples were lost while recording ({} of all)", lost,
                                   share_of(losses.lost, losses.lost + samples)),
                       kLargerRing});
  if (losses.lost_task_records)
    notices.push_back({fmt::format("{} map and task records were lost while recording, so some samples may have wrong "
                                   "names or none",
                                   format_count(losses.lost_task_records)),
                       kLargerRing});
  if (losses.skipped) notices.push_back(skipped_samples_notice(losses.skipped));
  if (losses.shed.stack_copies)
    notices.push_back(
        {fmt::format("the recorder fell behind and dropped the stack copies of {} samples ({} of all), so "
                     "their stacks may be cut short",
                     format_count(losses.shed.stack_copies), share_of(losses.shed.stack_copies, losses.lost + samples)),
         "record at a lower rate (-F)"});
  if (losses.shed.task_records)
    notices.push_back({fmt::format("the recorder fell behind and dropped {} map and task records, so some samples may "
                                   "have wrong names or none",
                                   format_count(losses.shed.task_records)),
                       "record at a lower rate (-F)"});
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

struct CutCause {
  StackEnd end;
  const char *json_name, *why, *hint;
};
constexpr CutCause kCutCauses[] = {
    {StackEnd::kWindow, "window", "they are deeper than the copied stack window",
     "record with a larger window: --call-graph auto,65000"},
    {StackEnd::kNoRule, "no_rule", "they pass through code with neither unwind rules nor a frame pointer",
     "build that code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer"},
    {StackEnd::kMissingObject, "missing_object", "they pass through a program or library that could not be read",
     "give --symfs a folder that has it, or use 'sonde archive' on the recording machine"},
    {StackEnd::kBadAddress, "bad_address", "they lead to an address outside all code, as during exec", ""},
    {StackEnd::kDepthLimit, "depth_limit", "they are deeper than the limit on frames",
     "for frame pointers, raise kernel.perf_event_max_stack"},
    {StackEnd::kFramePointer, "frame_pointer", "their chain of frame pointers ends before a known start of a thread",
     "'sonde record -g' needs no frame pointers"},
};

uint64_t stacks_ending(const Losses& losses, StackEnd end) { return losses.stack_ends[static_cast<size_t>(end)]; }

void add_cut_stacks(const Losses& losses, std::vector<Notice>& notices) {
  const uint64_t stacks = std::accumulate(losses.stack_ends.begin(), losses.stack_ends.end(), uint64_t{0});
  for (const CutCause& cause : kCutCauses)
    if (const uint64_t count = stacks_ending(losses, cause.end))
      notices.push_back({fmt::format("{} of stacks ({} of {}) are cut short and do not reach their root: {}",
                                     share_of(count, stacks), format_count(count), format_count(stacks), cause.why),
                         cause.hint, is_material(count, stacks)});
}

void add_unread_debug_info(const symbols::ObjectStore& objects, std::vector<Notice>& notices) {
  for (const symbols::Object* object : objects.with_unread_debug_info())
    for (const Error& problem : object->debug_info()->problems())
      notices.push_back({fmt::format("{}: {}", object->path(), problem.message), problem.hint});
}

uint64_t sample_records(Recording& recording) {
  const auto& counts = recording.reader().facts().record_counts;
  return counts.contains(PERF_RECORD_SAMPLE) ? counts.at(PERF_RECORD_SAMPLE) : 0;
}

}  // namespace

Notice skipped_samples_notice(uint64_t count) {
  return {fmt::format("the kernel skipped {} samples, though there was room for them", format_count(count)), "", false};
}

bool UnnamedCode::operator<(const UnnamedCode& other) const {
  return std::tuple(other.leaf_samples, other.stack_samples, object->path(), object->serial()) <
         std::tuple(leaf_samples, stack_samples, other.object->path(), other.object->serial());
}

void add_unnamed_code(const std::vector<UnnamedCode>& unnamed, uint64_t samples, std::vector<Notice>& notices) {
  for (const UnnamedCode& code : unnamed) {
    std::vector<std::string> extent;
    if (code.leaf_samples) extent.push_back(share_of(code.leaf_samples, samples) + " of samples");
    if (code.stack_samples > code.leaf_samples)
      extent.push_back("frames of " + share_of(code.stack_samples, samples) + " of stacks");
    const Error& problem = code.object->problem();
    notices.push_back(
        {fmt::format("{}: no symbols for {}: {}", code.object->path(), join(extent, " and "), problem.message),
         problem.hint, is_material(code.leaf_samples, samples)});
  }
}

std::vector<Notice> shortcomings(const Replay& replay, uint64_t samples) {
  const Losses losses = replay.losses();
  std::vector<Notice> notices;
  add_losses(losses, samples, notices);
  add_cut_stacks(losses, notices);
  add_unread_debug_info(replay.machine().objects(), notices);
  if (losses.formatless_event)
    notices.push_back({fmt::format("the recording has no readable format for {}, so its fields are unknown",
                                   replay.metadata().events[*losses.formatless_event].name)});
  return notices;
}

std::vector<Notice> shortcomings(Recording& recording) {
  std::vector<Notice> notices = recording.reader().notices();
  for (Notice& notice : shortcomings(recording.replay(), sample_records(recording)))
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
    if (notice.is_warning || !console.quiet) hints_given.push_back(notice.hint);
    console.show({printable(notice.message), fresh ? notice.hint : "", notice.is_warning});
  }
  if (shown < notices.size()) console.note(fmt::format("and {} more, which -v lists", notices.size() - shown));
}

void write_shortcomings_json(const Losses& losses, const std::vector<UnnamedCode>& unnamed,
                             const std::vector<Notice>& notices, JsonWriter& json) {
  json.field("lost_samples", losses.lost);
  if (losses.lost_may_be_other_records) json.field("lost_samples_is_upper_bound", true);
  if (losses.lost_task_records) json.field("lost_task_records", losses.lost_task_records);
  if (losses.skipped) json.field("skipped_samples", losses.skipped);
  if (losses.shed.any()) {
    json.key("shed").begin_object().field("stack_copies", losses.shed.stack_copies);
    json.field("samples", losses.shed.samples).field("task_records", losses.shed.task_records).end_object();
  }
  json.key("stacks").begin_object().field("whole", stacks_ending(losses, StackEnd::kRoot));
  for (const CutCause& cause : kCutCauses) json.field(cause.json_name, stacks_ending(losses, cause.end));
  json.end_object().key("missing_symbols").begin_array();
  for (const UnnamedCode& code : unnamed) {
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

Status explain_no_samples(Recording& recording, const Console& console) {
  const std::vector<Notice> damage = recording.reader().notices();
  if (sample_records(recording) > 0)
    console.warn("no sample passes the filters", "'sonde script' without them shows what there is");
  else if (std::any_of(damage.begin(), damage.end(), [](const Notice& notice) { return notice.is_warning; }))
    return fail("no whole sample is left in the recording").with_hint("copy it again, or record again");
  else
    console.warn("the recording has no samples", "record for longer, or at a higher rate (-F)");
  return {};
}

}  // namespace sonde::replay
