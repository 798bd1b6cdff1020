#include "sonde/profile/profile.h"

#include <algorithm>
#include <utility>

#include "importer.h"
#include "sonde/base/text.h"

namespace sonde::profile {

using replay::FrameId;

Profile::Profile(const ProfileOptions& options, bool demangle)
    : options_(options), frames_(demangle, options.group_unnamed) {
  intern_text("");  // kNoText
}

uint32_t Profile::add_source(Source source) {
  sources_.push_back(std::move(source));
  return sources_.size() - 1;
}

uint32_t Profile::add_event(Event event) {
  events_.push_back(std::move(event));
  totals_.emplace_back();
  return events_.size() - 1;
}

TextId Profile::intern_text(std::string_view text) {
  if (const auto known = text_ids_.find(text); known != text_ids_.end()) return known->second;
  const auto id = static_cast<TextId>(texts_.size());
  texts_.emplace_back(text);
  text_ids_[texts_.back()] = id;
  return id;
}

ContextId Profile::intern_context(const Context& context) {
  const auto [entry, added] = context_ids_.try_emplace(context, contexts_.size());
  if (added) contexts_.push_back(context);
  return entry->second;
}

void Profile::add_bucket(const Bucket& bucket) {
  buckets_.push_back(bucket);
  totals_[context_of(bucket).event] += {bucket.period, bucket.samples};
}

void Profile::set_buckets(std::vector<Bucket> buckets, std::vector<Moment> moments) {
  buckets_ = std::move(buckets);
  moments_ = std::move(moments);
  totals_.assign(events_.size(), {});
  for (const Bucket& bucket : buckets_) totals_[context_of(bucket).event] += {bucket.period, bucket.samples};
}

uint32_t Profile::first_sampled_event() const {
  for (uint32_t event = 0; event < totals_.size(); ++event)
    if (totals_[event].samples) return event;
  return 0;
}

Result<uint32_t> Profile::find_event(std::string_view name) const {
  const std::string key = Event{std::string(name)}.key();
  std::vector<std::string> names;
  for (uint32_t id = 0; id < events_.size(); ++id) {
    if (events_[id].key() == key) return id;
    names.push_back(events_[id].name);
  }
  // "cycles" finds "cycles:u", which is what an ordinary user gets on asking for it.
  for (uint32_t id = 0; id < events_.size(); ++id)
    if (events_[id].key() == key + ":u") return id;
  const std::optional<Event::OnCore> wanted = Event{std::string(name)}.on_core();
  for (uint32_t id = 0; wanted && id < events_.size(); ++id) {
    const std::optional<Event::OnCore> own = events_[id].on_core();
    if (own && own->core_type == wanted->core_type && Event{own->name}.key() == Event{wanted->name}.key()) return id;
  }
  return fail("there are no samples of an event named '{}'", name).with_hint("choose from: " + join(names, ", "));
}

Result<std::vector<uint32_t>> Profile::find_events(const std::vector<std::string>& names) const {
  std::vector<uint32_t> found;
  for (const std::string& name : names) {
    const uint32_t event = SONDE_TRY(find_event(name));
    if (std::find(found.begin(), found.end(), event) == found.end()) found.push_back(event);
  }
  return found;
}

std::string Profile::title() const {
  constexpr size_t kMostNamed = 3;
  if (sources_.size() == 1) return sources_[0].command.empty() ? sources_[0].name : sources_[0].command;
  if (sources_.size() > kMostNamed) return fmt::format("{} and {} more", sources_[0].name, sources_.size() - 1);
  std::vector<std::string> names;
  names.reserve(sources_.size());
  for (const Source& source : sources_) names.push_back(source.name);
  return join(names, ", ");
}

// Returns our event for each of the other's that has a bucket.
std::vector<uint32_t> Profile::merge_events(const Profile& other) {
  std::vector<bool> used(other.events_.size());
  for (const Bucket& bucket : other.buckets_) used[other.context_of(bucket).event] = true;
  absl::flat_hash_map<std::string, uint32_t> by_key;
  for (uint32_t event = 0; event < events_.size(); ++event) by_key.try_emplace(events_[event].key(), event);
  std::vector<uint32_t> ours(other.events_.size());
  for (uint32_t event = 0; event < ours.size(); ++event) {
    if (!used[event]) continue;
    const auto [entry, added] = by_key.try_emplace(other.events_[event].key(), events_.size());
    if (added) add_event(other.events_[event]);
    events_[entry->second].has_stacks |= other.events_[event].has_stacks;
    ours[event] = entry->second;
  }
  return ours;
}

void Profile::merge(Profile other) {
  const bool timed = (buckets_.empty() || !moments_.empty()) && (other.buckets_.empty() || !other.moments_.empty());
  const auto first_bucket = static_cast<uint32_t>(buckets_.size());
  Importer importer(*this, other, merge_events(other), sources_.size());
  buckets_.reserve(buckets_.size() + other.buckets_.size());
  if (frames_.size() == 0) {
    // The usual case is one recording, whose tables need not be looked through.
    options_ = other.options_;
    frames_ = std::move(other.frames_);
    stacks_ = std::move(other.stacks_);
    for (const Bucket& bucket : other.buckets_)
      add_bucket({importer.context(bucket.context), bucket.leaf, bucket.stack, bucket.period, bucket.samples});
  } else {
    for (const Bucket& bucket : other.buckets_) add_bucket(importer.bucket(bucket));
  }

  for (Moment& moment : other.moments_) moment.bucket += first_bucket;
  if (!timed)
    moments_ = {};
  else if (moments_.empty())
    moments_ = std::move(other.moments_);
  else
    moments_.insert(moments_.end(), other.moments_.begin(), other.moments_.end());
  sources_.insert(sources_.end(), other.sources_.begin(), other.sources_.end());
  notices_.insert(notices_.end(), other.notices_.begin(), other.notices_.end());
}

void Profile::unite_sources(const std::vector<uint32_t>& new_sources, const std::vector<std::string>& names) {
  sources_.clear();
  for (const std::string& name : names) add_source({name});
  moments_ = {};
  const std::vector<Context> old_contexts = std::exchange(contexts_, {});
  context_ids_.clear();
  for (Bucket& bucket : buckets_) {
    Context context = old_contexts[bucket.context];
    context.source = new_sources[context.source];
    bucket.context = intern_context(context);
  }
}

void Profile::unite_core_types() {
  std::vector<uint32_t> kept, new_events(events_.size());
  absl::flat_hash_map<std::string, std::vector<std::pair<uint32_t, std::string>>> siblings;  // with their types of core
  for (uint32_t event = 0; event < events_.size(); ++event) {
    new_events[event] = event;
    if (const std::optional<Event::OnCore> own = events_[event].on_core()) {
      auto& earlier = siblings[Event{own->name}.key()];
      const bool is_repeat =
          std::ranges::any_of(earlier, [&](const auto& other) { return other.second == own->core_type; });
      if (!earlier.empty() && !is_repeat) {
        new_events[event] = earlier.front().first;
        events_[new_events[event]].name = own->name;
      }
      earlier.emplace_back(event, own->core_type);
    }
    if (new_events[event] == event) kept.push_back(event);
  }
  if (kept.size() == events_.size()) return;
  for (uint32_t event = 0; event < events_.size(); ++event)
    if (new_events[event] != event) totals_[new_events[event]] += totals_[event];
  for (Context& context : contexts_) context.event = new_events[context.event];
  keep_only(kept);  // which also makes one of the contexts that are now alike
}

void Profile::rescale(uint32_t event, uint64_t factor, std::string name) {
  for (Bucket& bucket : buckets_)
    if (context_of(bucket).event == event) bucket.period *= factor;
  totals_[event].period *= factor;
  events_[event].name = std::move(name);
}

void Profile::keep_only(const std::vector<uint32_t>& events) {
  constexpr uint32_t kDropped = UINT32_MAX;
  std::vector<uint32_t> new_events(events_.size(), kDropped);
  const std::vector<Event> old_events = std::exchange(events_, {});
  const std::vector<Totals> old_totals = std::exchange(totals_, {});
  for (const uint32_t event : events) {
    new_events[event] = events_.size();
    events_.push_back(old_events[event]);
    totals_.push_back(old_totals[event]);
  }
  const std::vector<Context> old_contexts = std::move(contexts_);
  contexts_.clear();
  context_ids_.clear();
  std::erase_if(moments_, [&](const Moment& moment) {
    return new_events[old_contexts[buckets_[moment.bucket].context].event] == kDropped;
  });
  std::vector<Bucket> kept;
  std::vector<uint32_t> new_ids(buckets_.size());
  for (size_t id = 0; id < buckets_.size(); ++id) {
    Context context = old_contexts[buckets_[id].context];
    context.event = new_events[context.event];
    if (context.event == kDropped) continue;
    new_ids[id] = kept.size();
    kept.push_back(buckets_[id]);
    kept.back().context = intern_context(context);
  }
  for (Moment& moment : moments_) moment.bucket = new_ids[moment.bucket];
  buckets_ = std::move(kept);
}

void Profile::stack_lone_leaves() {
  const bool expands = options_.inlined && options_.leaf_addresses;
  for (Bucket& bucket : buckets_) {
    if (bucket.stack != kEmptyStack) continue;
    const std::span<const FrameId> calls = expands ? frames_.with_inlined(bucket.leaf) : std::span(&bucket.leaf, 1);
    for (auto call = calls.rbegin(); call != calls.rend(); ++call)
      bucket.stack =
          stacks_.child(bucket.stack, options_.stack_addresses ? *call : frames_.function_of(*call).first_frame);
  }
  stacks_.drop_index();
}

}  // namespace sonde::profile
