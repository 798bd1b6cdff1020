#include "sonde/import/pprof_profile.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <numeric>

#include "pprof_frames.h"
#include "pprof_labels.h"
#include "sonde/profile/counting.h"
#include "sonde/profile/sort_keys.h"

namespace sonde::importers {
namespace {

namespace pprof = exporters::pprof;

// The columns of a sample's values that make one event.
struct EventColumns {
  size_t weight;
  std::optional<size_t> count;
  uint32_t event = 0;
};

bool counts_samples(const pprof::ValueType& type) {
  return type.unit == "count" && (type.type == "samples" || type.type.ends_with("_samples"));
}

// A column of counts belongs to the one after it, as in Go's profiles and ours. The default event comes first.
std::vector<EventColumns> columns_of(const pprof::Facts& facts) {
  const std::vector<pprof::ValueType>& types = facts.sample_types;
  std::vector<EventColumns> columns;
  for (size_t index = 0; index < types.size(); ++index) {
    std::optional<size_t> count;
    if (counts_samples(types[index])) count = index;
    if (count && index + 1 < types.size()) ++index;
    columns.push_back({index, count});
  }
  auto usual = std::ranges::find(columns, facts.default_sample_type,
                                 [&](const EventColumns& column) { return types[column.weight].type; });
  if (usual == columns.end()) --usual;  // as pprof has it
  std::rotate(columns.begin(), usual, usual + 1);
  return columns;
}

// Under the name that it has in a recording, so that the two can be compared.
profile::Event event_of_type(const pprof::ValueType& type) {
  using Unit = profile::Event::Unit;
  if (type.unit == "nanoseconds") {
    if (type.type == "cpu") return {"cpu-clock", Unit::kCpuNanos};
    if (type.type == "task-clock") return {"task-clock", Unit::kCpuNanos};
    if (type.type == "off_cpu") return {std::string(replay::kOffCpuEvent), Unit::kOffCpuNanos};
    if (type.type == "wall") return {"wall-clock", Unit::kWallNanos};
  }
  return {std::string(type.type)};
}

// A location can stand for any number of frames, and be used any number of times.
Status check_frame_count(const pprof::Message& message) {
  constexpr uint64_t kMostFramesPerLocation = 64;
  uint64_t frames = 0;
  for (const uint32_t location : message.all_locations) frames += message.location(location).lines.size();
  if (frames <= kMostFramesPerLocation * (message.all_locations.size() + message.all_lines.size())) return {};
  return fail("it has more inlined calls than any real profile");
}

// Within one message, texts that are at one place are the same.
uint64_t hash_of_labels(std::span<const pprof::Label> labels) {
  uint64_t hash = 0;
  for (const auto& [key, text, number] : labels)
    hash = absl::HashOf(hash, static_cast<const void*>(key.data()), static_cast<const void*>(text.data()), number);
  return hash;
}

}  // namespace

Status check_pprof_options(const profile::ProfileOptions& keep, const replay::ReplayOptions& options) {
  const profile::Shaping& shaping = keep.shaping;
  const auto is_missing = [](profile::SortKey key) {
    return key == profile::SortKey::kParent || profile::is_of_branch(key);
  };
  if (keep.cpus || !options.filter.cpus.empty()) return usage_error("its samples do not say which CPU they are of");
  if (options.wall_clock) return usage_error("--wall needs a recording");
  if (shaping.ignored_callees || shaping.hides_unnamed || shaping.branches ||
      std::ranges::any_of(shaping.details, is_missing) || !options.switch_on.empty() || !options.switch_off.empty())
    return usage_error("those sort keys or options need a recording");
  return {};
}

class PprofCounter::State {
 public:
  State(const profile::ProfileOptions& keep, const replay::ReplayOptions& options, std::vector<profile::Label> wanted)
      : filter_(options.filter_moments_only ? replay::Filter() : options.filter),
        max_stack_(options.max_stack),
        profile_(keep),
        frames_(profile_, options.runtime_frames),
        labels_(profile_, std::move(wanted), filter_) {}

  Status add(const pprof::Message& message) {
    SONDE_TRY(check_frame_count(message));
    const pprof::Facts& facts = message.facts;
    const std::vector<EventColumns> columns = events_of(facts);
    frames_.begin(message);
    absl::flat_hash_map<uint64_t, std::optional<profile::Context>> contexts;
    bool is_used = false;
    for (const pprof::Sample& sample : message.samples) {
      const auto [entry, added] = contexts.try_emplace(hash_of_labels(sample.labels));
      if (added) entry->second = labels_.context_of(sample.labels, facts.start_nanos);
      if (!entry->second) continue;
      is_used = true;
      SONDE_TRY(add_sample(sample, *entry->second, columns));
    }
    if (facts.start_nanos != 0) {
      first_nanos_ = std::min(first_nanos_, facts.start_nanos);
      last_nanos_ = std::max(last_nanos_, facts.start_nanos + facts.duration_nanos);
    }
    // The losses of a host that is filtered out are of no concern.
    PprofNotes unused;
    return (is_used || message.samples.empty() ? notes_ : unused).add(facts.comments);
  }

  PprofProfile finish(std::string name) && {
    const auto& hosts = labels_.hosts();
    const uint64_t start = std::min(first_nanos_, last_nanos_);
    profile_.add_source({.name = std::move(name),
                         .host = hosts.size() == 1 ? *hosts.begin() : "",
                         .start_wall_nanos = start,
                         .duration_nanos = last_nanos_ - start});
    profile_.stacks().drop_index();
    profile_.set_buckets(std::move(buckets_), {});
    add_notices(profile_.notices());
    return {std::move(profile_), std::move(notes_), hosts.size()};
  }

 private:
  std::vector<EventColumns> events_of(const pprof::Facts& facts) {
    std::vector<EventColumns> columns = columns_of(facts);
    for (EventColumns& column : columns) {
      profile::Event event = event_of_type(facts.sample_types[column.weight]);
      const auto [entry, added] = event_ids_.try_emplace(event.name, event_ids_.size());
      if (added) profile_.add_event(std::move(event));
      column.event = entry->second;
      lacks_counts_ |= !column.count;
    }
    return columns;
  }

  replay::FrameId shown(replay::FrameId frame, bool keeps_address) const {
    return keeps_address ? frame : profile_.frames().function_of(frame).first_frame;
  }

  // Self goes to the real function, as with a recording.
  replay::FrameId leaf_of(const pprof::Sample& sample) {
    for (const uint32_t location : sample.locations)
      if (const auto calls = frames_.calls_at(location); !calls.empty()) return calls.front();
    return frames_.nowhere();
  }

  profile::StackId stack_of(const pprof::Sample& sample) {
    size_t used = sample.locations.size();
    if (max_stack_ < used) {
      used = 0;
      for (size_t depth = 0; depth < max_stack_ && used < sample.locations.size(); ++used)
        if (!frames_.calls_at(sample.locations[used]).empty()) ++depth;
    }
    profile::StackId stack = profile::kEmptyStack;
    for (; used > 0; --used)
      for (const replay::FrameId frame : frames_.calls_at(sample.locations[used - 1]))
        stack = profile_.stacks().child(stack, shown(frame, profile_.options().stack_addresses));
    return stack;
  }

  Status add_sample(const pprof::Sample& sample, profile::Context context, std::span<const EventColumns> columns) {
    const replay::FrameId leaf = shown(leaf_of(sample), profile_.options().leaf_addresses);
    if (filter_.selects_functions() && !filter_.admits_function(profile_.frames().function_of(leaf))) return {};
    const profile::StackId stack = profile_.options().stacks ? stack_of(sample) : profile::kEmptyStack;
    for (const EventColumns& column : columns) {
      const int64_t weight = sample.values[column.weight], count = column.count ? sample.values[*column.count] : 1;
      if (weight < 0 || count < 0)
        return fail("it has negative values, as a difference of two profiles has")
            .with_hint("give both to 'sonde diff'");
      if (weight == 0) continue;
      // Other formats have signed weights.
      if (__builtin_add_overflow(total_weight_, weight, &total_weight_) ||
          __builtin_add_overflow(total_count_, count, &total_count_))
        return fail("its values add up to more than 2^63").with_hint("copy it again");
      context.event = column.event;
      const profile::Bucket empty{profile_.intern_context(context), leaf, stack};
      const uint32_t bucket = bucket_ids_.find_or_add(hash_of(empty), buckets_.size());
      if (bucket == buckets_.size()) buckets_.push_back(empty);
      buckets_[bucket].period += weight;
      buckets_[bucket].samples += count;
    }
    return {};
  }

  void add_notices(std::vector<Notice>& notices) {
    replay::Losses& losses = notes_.losses;
    // The agent's samples all weigh the same, and each has a stack that ends somehow.
    losses.stack_weights = {losses.stack_ends};
    const uint64_t samples = std::accumulate(losses.stack_ends.begin(), losses.stack_ends.end(), uint64_t{0});
    perfdata::Metadata recorder;
    recorder.unwinder = notes_.unwinder;
    notices = replay::loss_notices(losses, samples, recorder);
    if (notes_.unsampled_millis)
      notices.push_back({fmt::format("{} ms were not sampled, while the agent renewed its recorder",
                                     format_count(notes_.unsampled_millis)),
                         "", false});
    if (lacks_counts_)
      notices.push_back({"the profile has no counts of samples, so each of its stacks counts as one", "", false});
    profile::add_unnamed_code_notices(profile_, notices);
    for (Notice& notice : labels_.unmatched()) notices.push_back(std::move(notice));
  }

  const replay::Filter filter_;
  const size_t max_stack_;
  profile::Profile profile_;
  PprofFrames frames_;
  PprofLabels labels_;
  PprofNotes notes_;
  absl::flat_hash_map<std::string, uint32_t> event_ids_;
  std::vector<profile::Bucket> buckets_;
  HashIndex bucket_ids_;
  uint64_t first_nanos_ = UINT64_MAX, last_nanos_ = 0;
  int64_t total_weight_ = 0, total_count_ = 0;
  bool lacks_counts_ = false;
};

PprofCounter::PprofCounter(const profile::ProfileOptions& keep, const replay::ReplayOptions& options,
                           std::vector<profile::Label> wanted)
    : state_(std::make_unique<State>(keep, options, std::move(wanted))) {}

PprofCounter::~PprofCounter() = default;

Status PprofCounter::add(const pprof::Message& message) { return state_->add(message); }

PprofProfile PprofCounter::finish(std::string name) && { return std::move(*state_).finish(std::move(name)); }

}  // namespace sonde::importers
