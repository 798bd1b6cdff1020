#include "sonde/import/pprof_notes.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::importers {
namespace {

constexpr std::string_view kNotePrefix = "sonde.", kStackEndPrefix = "stack_end_";

struct NamedCount {
  std::string_view name;
  uint64_t* count;
};

auto counts_in(replay::Losses& losses) {
  return std::to_array<NamedCount>({{"lost_samples", &losses.lost},
                                    {"lost_task_records", &losses.lost_task_records},
                                    {"skipped_samples", &losses.skipped},
                                    {"shed_stack_copies", &losses.shed.stack_copies},
                                    {"shed_samples", &losses.shed.samples},
                                    {"shed_task_records", &losses.shed.task_records},
                                    {"throttles", &losses.throttles},
                                    {"malformed", &losses.malformed}});
}

// Null for a name that a later version has added.
uint64_t* count_named(std::string_view name, PprofNotes& notes) {
  if (name == "unsampled_ms") return &notes.unsampled_millis;
  for (const NamedCount& known : counts_in(notes.losses))
    if (known.name == name) return known.count;
  if (!name.starts_with(kStackEndPrefix)) return nullptr;
  const auto end = parse_integer<size_t>(name.substr(kStackEndPrefix.size()));
  return end && *end < notes.losses.stack_ends.size() ? &notes.losses.stack_ends[*end] : nullptr;
}

}  // namespace

std::vector<std::string> PprofNotes::comments() const {
  std::vector<std::string> lines;
  const auto say = [&](std::string_view name, const auto& value) {
    lines.push_back(fmt::format("{}{}={}", kNotePrefix, name, value));
  };
  say("format", kFormat);
  say("version", version);
  if (!unwinder.empty()) say("unwinder", unwinder);
  if (unsampled_millis) say("unsampled_ms", unsampled_millis);
  replay::Losses copy = losses;
  for (const auto& [name, count] : counts_in(copy))
    if (*count) say(name, *count);
  if (losses.lost && losses.lost_may_be_other_records) say("lost_is_upper_bound", 1);
  for (size_t end = 0; end < losses.stack_ends.size(); ++end)
    if (losses.stack_ends[end]) say(fmt::format("{}{}", kStackEndPrefix, end), losses.stack_ends[end]);
  return lines;
}

Status PprofNotes::add(std::span<const std::string_view> comments) {
  for (std::string_view value : comments) {
    if (!value.starts_with(kNotePrefix)) continue;
    const std::string_view name = take_until(value, '=').substr(kNotePrefix.size());
    if (name == "format" && parse_integer<uint64_t>(value) != kFormat)
      return fail("it has format {}, and this sonde reads format {}", value, kFormat).with_hint("use a newer sonde");
    if (name == "version") version = value;
    if (name == "unwinder") unwinder = value;
    if (name == "lost_is_upper_bound") losses.lost_may_be_other_records = true;
    uint64_t* const count = count_named(name, *this);
    if (!count) continue;
    // One interval has nowhere near so many, and sums of these cannot overflow.
    const auto number = parse_integer<uint32_t>(value);
    if (!number) return fail("its count of {} is damaged", name).with_hint("copy it again");
    *count += *number;
  }
  return {};
}

replay::Losses losses_between(replay::Losses earlier, replay::Losses later) {
  replay::Losses since{.lost_may_be_other_records = later.lost_may_be_other_records};
  const auto before = counts_in(earlier), after = counts_in(later), difference = counts_in(since);
  // A count can fall, when some of what passed for lost samples turns out to be other records.
  for (size_t index = 0; index < difference.size(); ++index)
    *difference[index].count = *after[index].count - std::min(*after[index].count, *before[index].count);
  return since;
}

}  // namespace sonde::importers
