#include "sonde/import/script_profile.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "script_frames.h"
#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::importers {
namespace {

using profile::Event;

constexpr std::string_view kNamelessEvent = "samples";

Event event_of_line(const SampleLine& line) {
  Event event{.name = std::string(line.event.empty() ? kNamelessEvent : line.event),
              .has_stacks = false,
              .has_periods = line.period.has_value()};
  if (!line.period) return event;
  if (line.event.starts_with("cpu-clock") || line.event.starts_with("task-clock")) event.unit = Event::Unit::kCpuNanos;
  if (line.event.starts_with(replay::kOffCpuEvent)) event.unit = Event::Unit::kOffCpuNanos;
  return event;
}

// The recorded command, where "--" tells it from the recorder's own options.
std::string command_in(std::string_view command_line) {
  constexpr std::string_view kSeparator = " -- ";
  if (const size_t separator = command_line.find(kSeparator); separator != std::string_view::npos)
    command_line.remove_prefix(separator + kSeparator.size());
  const size_t folder_end = command_line.substr(0, command_line.find(' ')).rfind('/');
  return std::string(command_line.substr(folder_end + 1));
}

// The column that a filter needs and the line lacks, or "".
std::string_view missing_column(const replay::Filter& filter, const SampleLine& line) {
  if (!filter.cpus.empty() && !line.cpu) return "cpu";
  if (!filter.times.empty() && !line.time) return "time";
  if (!filter.pids.empty() && !line.pid) return "pid";
  if (!filter.tids.empty() && !line.tid) return "tid";
  return {};
}

class ScriptCounter {
 public:
  ScriptCounter(const profile::ProfileOptions& keep, const replay::ReplayOptions& options, replay::Filter filter)
      : keep_(keep),
        options_(options),
        filter_(std::move(filter)),
        result_{profile::Profile(keep)},
        frames_(result_.profile.frames()),
        keeps_moments_(keep.timeline) {}

  void add(const ScriptSample& sample) {
    const SampleLine& line = sample.line;
    ++result_.samples;
    if (missing_column_.empty()) missing_column_ = missing_column(filter_, line);
    const uint32_t event = event_of(sample);
    if (!filter_.admits_moment(line.cpu.value_or(-1), line.time.value_or(0))) return;
    const bool filters = !options_.filter_moments_only;
    if (filters && !filter_.admits_thread(line.pid.value_or(-1), line.tid.value_or(-1), line.comm)) return;
    const std::span<const ScriptFrames::Call> calls = frames_.resolve(sample.frames);
    const replay::FrameId leaf = leaf_of(calls);
    if (filters && !filter_.admits_function(result_.profile.frames().function_of(leaf))) return;

    const profile::Bucket empty{context_of(line, event), shown(leaf, keep_.leaf_addresses),
                                keep_.stacks && sample.has_stack ? stack_of(calls) : profile::kEmptyStack};
    const uint32_t bucket = bucket_ids_.find_or_add(hash_of(empty), buckets_.size());
    if (bucket == buckets_.size()) buckets_.push_back(empty);
    const uint64_t period = line.period.value_or(1);
    // Other formats have signed weights.
    is_too_heavy_ |= period > INT64_MAX - total_period_;
    total_period_ += period;
    buckets_[bucket].period += period;
    ++buckets_[bucket].samples;
    add_moment(line, events_[event], {line.time.value_or(0), period, bucket});
  }

  Result<ScriptProfile> finish(ScriptRemainder remainder, const std::string& name) && {
    if (!missing_column_.empty())
      return fail("{} has no column for {}, which the filter needs", name, missing_column_)
          .with_hint(fmt::format("print it with 'perf script -F +{}', or read the recording itself", missing_column_));
    if (is_too_heavy_) return fail("the periods in {} add up to more than 2^63", name).with_hint("copy it again");
    profile::Profile& profile = result_.profile;
    profile.notices() = remainder.notices(name);
    for (Event& event : events_) {
      if (!event.has_periods)
        profile.notices().push_back({fmt::format("{} has no periods for {}, so each sample weighs 1", name, event.name),
                                     "'perf script -F +period' prints them", false});
      profile.add_event(std::move(event));
    }
    if (!keeps_moments_) moments_ = {};
    for (profile::Moment& moment : moments_) moment.time -= first_time_;
    profile.add_source({.name = name,
                        .host = std::string(remainder.header_field("hostname")),
                        .command = command_in(remainder.header_field("cmdline")),
                        .duration_nanos = last_time_ - std::min(first_time_, last_time_)});
    profile.stacks().drop_index();
    profile.set_buckets(std::move(buckets_), std::move(moments_));
    result_.remainder = std::move(remainder);
    return std::move(result_);
  }

 private:
  uint32_t event_of(const ScriptSample& sample) {
    const auto [entry, added] = event_ids_.try_emplace(sample.line.event, events_.size());
    if (added) {
      events_.push_back(event_of_line(sample.line));
      result_.only_tracepoints &= is_tracepoint_name(sample.line.event) && !sample.line.payload.empty();
    }
    events_[entry->second].has_stacks |= sample.has_stack;
    return entry->second;
  }

  profile::ContextId context_of(const SampleLine& line, uint32_t event) {
    profile::Profile& profile = result_.profile;
    profile::Context context{.event = event, .comm = profile.intern_text(line.comm)};
    if (keep_.threads) {
      context.pid = line.pid.value_or(-1);
      context.tid = line.tid.value_or(-1);
    }
    if (keep_.cpus) context.cpu = line.cpu.value_or(-1);
    if (keep_.payloads) context.payload = profile.intern_text(line.payload);
    return profile.intern_context(context);
  }

  replay::FrameId shown(replay::FrameId frame, bool keeps_address) {
    return keeps_address ? frame : result_.profile.frames().function_of(frame).first_frame;
  }

  // Self goes to the real function, as with a recording, but the line is the innermost.
  replay::FrameId leaf_of(std::span<const ScriptFrames::Call> calls) {
    if (calls.empty()) return frames_.nowhere();
    const auto real = std::find_if(calls.rbegin(), calls.rend(), [](auto& call) { return !call.shares_address; });
    if (!keep_.leaf_addresses || real == calls.rbegin()) return real->frame;
    return frames_.at_line_of(real->frame, calls.back().frame);
  }

  profile::StackId stack_of(std::span<const ScriptFrames::Call> calls) {
    size_t first = calls.size();
    for (size_t depth = 0; first > 0 && depth < options_.max_stack; --first)
      if (!calls[first - 1].shares_address) ++depth;
    profile::StackId stack = profile::kEmptyStack;
    for (const ScriptFrames::Call& call : calls.subspan(first))
      if (keep_.inlined || !call.shares_address)
        stack = result_.profile.stacks().child(stack, shown(call.frame, keep_.stack_addresses));
    return stack;
  }

  void add_moment(const SampleLine& line, const Event& event, const profile::Moment& moment) {
    // perf's off-CPU samples have made-up times near 2^64.
    if (!line.time || moment.time > INT64_MAX) {
      keeps_moments_ = false;
      return;
    }
    first_time_ =
        std::min(first_time_, moment.time - (event.has_intervals() ? std::min(moment.period, moment.time) : 0));
    last_time_ = std::max(last_time_, moment.time);
    if (keeps_moments_) moments_.push_back(moment);
  }

  const profile::ProfileOptions& keep_;
  const replay::ReplayOptions& options_;
  const replay::Filter filter_;
  ScriptProfile result_;
  ScriptFrames frames_;
  std::vector<Event> events_;
  absl::flat_hash_map<std::string_view, uint32_t> event_ids_;
  std::vector<profile::Bucket> buckets_;
  HashIndex bucket_ids_;
  std::vector<profile::Moment> moments_;
  uint64_t first_time_ = UINT64_MAX, last_time_ = 0, total_period_ = 0;
  std::string_view missing_column_;
  bool keeps_moments_, is_too_heavy_ = false;
};

replay::TimeRange time_span_of(std::string_view text) {
  uint64_t first = UINT64_MAX, last = 0;
  read_script(text, [&](const ScriptSample& sample) {
    if (!sample.line.time) return;
    first = std::min(first, *sample.line.time);
    last = std::max(last, *sample.line.time);
  });
  return {std::min(first, last), last};
}

}  // namespace

Result<ScriptProfile> count_script(std::string_view text, const std::string& name, const profile::ProfileOptions& keep,
                                   const replay::ReplayOptions& options, std::string_view time_ranges) {
  replay::Filter filter = options.filter;
  const bool in_slices = time_ranges.find('%') != std::string_view::npos;
  if (!time_ranges.empty())
    filter.times =
        SONDE_TRY(replay::parse_time_ranges(time_ranges, in_slices ? time_span_of(text) : replay::TimeRange()));
  ScriptCounter counter(keep, options, std::move(filter));
  ScriptRemainder remainder = read_script(text, [&](const ScriptSample& sample) { counter.add(sample); });
  return std::move(counter).finish(std::move(remainder), name);
}

}  // namespace sonde::importers
