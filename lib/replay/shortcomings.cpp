#include "sonde/replay/shortcomings.h"

#include <algorithm>

#include "cut_stacks.h"
#include "shares.h"
#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::replay {
namespace {

std::string share_of(uint64_t part, uint64_t whole) {
  return format_share(static_cast<double>(part) / static_cast<double>(whole));
}

void add_recorders_losses(const Losses& losses, uint64_t samples, bool is_sampled, std::vector<Notice>& notices) {
  const char* const larger_ring = is_sampled ? "record with a larger ring (-m) or a lower rate (-F)"
                                             : "record with a larger ring (-m), or fewer events";
  const char* const less = is_sampled ? "record at a lower rate (-F)" : "record fewer events";
  const std::string lost = format_count(losses.lost);
  if (losses.lost && losses.lost_may_be_other_records)
    notices.push_back({fmt::format("{} records were lost while recording (at most {} of all samples)", lost,
                                   share_of(losses.lost, losses.lost + samples)),
                       larger_ring});
  else if (losses.lost)
    notices.push_back({fmt::format("{} samples were lost while recording ({} of all)", lost,
                                   share_of(losses.lost, losses.lost + samples)),
                       larger_ring});
  if (losses.lost_task_records)
    notices.push_back({fmt::format("{} map and task records were lost while recording, so some samples may have wrong "
                                   "names or none",
                                   format_count(losses.lost_task_records)),
                       larger_ring});
  if (losses.skipped) notices.push_back(skipped_samples_notice(losses.skipped));
  if (losses.shed.stack_copies)
    notices.push_back(
        {fmt::format("the recorder fell behind and dropped the stack copies of {} samples ({} of all), so "
                     "their stacks may be cut short",
                     format_count(losses.shed.stack_copies), share_of(losses.shed.stack_copies, losses.lost + samples)),
         less});
  if (losses.shed.task_records)
    notices.push_back({fmt::format("the recorder fell behind and dropped {} map and task records, so some samples may "
                                   "have wrong names or none",
                                   format_count(losses.shed.task_records)),
                       less});
  if (losses.throttles)
    notices.push_back({fmt::format("the kernel throttled sampling {} times, so some time was not sampled",
                                   format_count(losses.throttles)),
                       less, false});
}

void add_unread_records(const Losses& losses, std::vector<Notice>& notices) {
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

void add_unread_debug_info(const symbols::ObjectStore& objects, std::vector<Notice>& notices) {
  for (const symbols::Object* object : objects.with_unread_debug_info())
    for (const Error& problem : object->debug_info()->problems())
      notices.push_back({.message = fmt::format("{}: {}", object->path(), problem.message),
                         .hint = problem.hint,
                         .is_beyond_perf = true});
}

uint64_t sample_records(Recording& recording) {
  const auto& counts = recording.reader().facts().record_counts;
  return counts.contains(PERF_RECORD_SAMPLE) ? counts.at(PERF_RECORD_SAMPLE) : 0;
}

}  // namespace

bool has_rate(const perfdata::Metadata& metadata) {
  return std::ranges::any_of(metadata.events,
                             [](const auto& event) { return event.attr.freq || event.attr.sample_period > 1; });
}

Notice skipped_samples_notice(uint64_t count) {
  return {fmt::format("the kernel skipped {} samples, though there was room for them", format_count(count)), "", false};
}

bool UnnamedCode::operator<(const UnnamedCode& other) const {
  return std::tuple(other.leaf_samples, other.stack_samples, object->path(), object->serial()) <
         std::tuple(leaf_samples, stack_samples, other.object->path(), other.object->serial());
}

void add_unnamed_code(const std::vector<UnnamedCode>& unnamed, std::vector<Notice>& notices) {
  double minor_share = 0;
  for (const UnnamedCode& code : unnamed) {
    std::vector<std::string> extent;
    if (code.leaf_samples) extent.push_back(format_share(code.leaf_share) + " of samples");
    if (code.stack_samples > code.leaf_samples)
      extent.push_back("frames of " + format_share(code.stack_share) + " of stacks");
    const Error& problem = code.object->problem();
    notices.push_back(
        {fmt::format("{}: no symbols for {}: {}", code.object->path(), join(extent, " and "), problem.message),
         problem.hint, code.leaf_share >= kWarningShare, code.stack_share < kMinorShare, /*is_beyond_perf=*/true});
    if (notices.back().is_minor) minor_share += code.leaf_share;
  }
  if (minor_share >= kMinorShare)
    notices.push_back({fmt::format("no symbols for {} of samples, in objects that each have few; -v lists them",
                                   format_share(minor_share)),
                       "", false});
}

std::vector<Notice> loss_notices(const Losses& losses, uint64_t samples, const perfdata::Metadata& metadata) {
  std::vector<Notice> notices;
  add_recorders_losses(losses, samples, has_rate(metadata), notices);
  add_unread_records(losses, notices);
  add_cut_stacks(losses, metadata, notices);
  return notices;
}

std::vector<Notice> shortcomings_of_reading(const Replay& replay) {
  const Losses losses = replay.losses();
  std::vector<Notice> notices;
  add_unread_records(losses, notices);
  add_cut_stacks(losses, replay.metadata(), notices);
  add_unread_debug_info(replay.machine().objects(), notices);
  if (losses.formatless_event)
    notices.push_back({fmt::format("the recording has no readable format for {}, so its fields are unknown",
                                   replay.metadata().events[*losses.formatless_event].name)});
  return notices;
}

std::vector<Notice> shortcomings(const Replay& replay, uint64_t samples) {
  std::vector<Notice> notices;
  add_recorders_losses(replay.losses(), samples, has_rate(replay.metadata()), notices);
  std::ranges::move(shortcomings_of_reading(replay), std::back_inserter(notices));
  return notices;
}

std::vector<Notice> shortcomings(Recording& recording) {
  std::vector<Notice> notices = recording.reader().notices();
  for (Notice& notice : shortcomings(recording.replay(), sample_records(recording)))
    notices.push_back(std::move(notice));
  return notices;
}

void print_notices(const Console& console, const std::vector<Notice>& all) {
  // A system-wide recording from another machine lacks hundreds of objects, all for one reason.
  constexpr size_t kMostShown = 24;
  std::vector<Notice> notices = all;
  std::erase_if(notices, [&](const Notice& notice) { return !console.shows(notice); });
  const size_t shown = console.verbosity > 0 ? notices.size() : std::min(notices.size(), kMostShown);
  std::vector<std::string_view> hints_given;
  for (const Notice& notice : std::span(notices).first(shown)) {
    const bool fresh = std::find(hints_given.begin(), hints_given.end(), notice.hint) == hints_given.end();
    hints_given.push_back(notice.hint);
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
  write_stack_ends_json(losses, json);
  json.key("missing_symbols").begin_array();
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
    console.show({.message = "no sample passes the filters",
                  .hint = "'sonde script' without them shows what there is",
                  .is_beyond_perf = true});
  else if (std::any_of(damage.begin(), damage.end(), [](const Notice& notice) { return notice.is_warning; }))
    return fail("no whole sample is left in the recording").with_hint("copy it again, or record again");
  else
    console.warn("the recording has no samples",
                 has_rate(recording.metadata()) ? "record for longer, or at a higher rate (-F)" : "record for longer");
  return {};
}

}  // namespace sonde::replay
