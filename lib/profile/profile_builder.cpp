#include "profile_builder.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::profile {
namespace {

using replay::FrameId;

Event::Unit unit_of(const replay::Replay& replay, uint32_t event) {
  const auto& [attr, name, ids] = replay.metadata().events[event];
  if (replay.options().wall_clock) return Event::Unit::kWallNanos;
  if (name.starts_with(replay::kOffCpuEvent)) return Event::Unit::kOffCpuNanos;
  const bool clock = attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK;
  return attr.type == PERF_TYPE_SOFTWARE && clock ? Event::Unit::kCpuNanos : Event::Unit::kCount;
}

// The recorded command, where "--" tells it from the recorder's own options.
std::string command_of(const perfdata::Metadata& metadata) {
  const auto& words = metadata.command_line;
  const auto separator = std::find(words.begin(), words.end(), "--");
  std::vector<std::string> command(separator == words.end() ? words.begin() : separator + 1, words.end());
  if (!command.empty()) command[0] = std::string(base_name(command[0]));
  return join(command, " ");
}

}  // namespace

ProfileBuilder::ProfileBuilder(const ProfileOptions& options, bool demangle, PipelineSize size)
    : size_(size), counters_(size.workers), counts_(size.slots), profile_(options, demangle) {}

// Leaves alone are so quickly counted that it pays to add up more of them before they are merged.
uint64_t ProfileBuilder::batch_bytes() const {
  constexpr uint64_t kWithStacks = uint64_t{256} << 10, kWithout = uint64_t{512} << 10;
  return profile_.options().stacks ? kWithStacks : kWithout;
}

void ProfileBuilder::work(const replay::Batch& batch, replay::BatchReader& reader, unsigned slot, unsigned worker) {
  if (!counters_[worker]) counters_[worker] = std::make_unique<BatchCounter>(profile_.options());
  counters_[worker]->count(batch, reader, counts_[slot]);
}

void ProfileBuilder::add_place(const replay::Place& place) {
  if (place_ids_.find_or_add(place.key, places_.size()) < places_.size()) return;
  places_.push_back(place);
  if (!objects_.contains(place.object)) objects_.emplace(place.object, place.object->shared_from_this());
}

ContextId ProfileBuilder::context_of(const BatchCounts::Entry& entry, const BatchCounts& counts) {
  if (const ContextId known = context_ids_.find(entry.context_hash); known != HashIndex::kAbsent) return known;
  const std::string_view payload = std::string_view(counts.payloads).substr(entry.payload_begin, entry.payload_size);
  const ContextId id = profile_.intern_context({entry.event, entry.pid, entry.tid, entry.cpu,
                                                profile_.intern_text(entry.task->name), profile_.intern_text(payload)});
  return context_ids_.find_or_add(entry.context_hash, id);
}

// Looks for the longest part of the stack that is known, from the leaf towards the root, so that it touches only the
// nodes that are new.
StackId ProfileBuilder::intern_stack(std::span<const uint64_t> leaf_first) {
  constexpr size_t kLikelyNewNodes = 4;
  path_hashes_.resize(leaf_first.size());
  uint64_t hash = 0;
  for (size_t index = leaf_first.size(); index > 0; --index) {
    hash = extend_hash(hash, leaf_first[index - 1]);
    path_hashes_[index - 1] = hash;
    if (index <= kLikelyNewNodes) node_ids_.prefetch(hash);
  }
  StackId stack = kEmptyStack;
  size_t unknown = 0;
  for (; unknown < leaf_first.size(); ++unknown) {
    const StackId known = node_ids_.find(path_hashes_[unknown]);
    if (known == HashIndex::kAbsent) continue;
    stack = known;
    break;
  }
  for (; unknown > 0; --unknown) {
    nodes_.push_back({stack, place_ids_.find(leaf_first[unknown - 1])});
    stack = nodes_.size() - 1;
    node_ids_.find_or_add(path_hashes_[unknown - 1], stack);
  }
  return stack;
}

bool ProfileBuilder::commit(const replay::Batch& /*batch*/, unsigned slot) {
  constexpr size_t kAhead = 8;
  const BatchCounts& counts = counts_[slot];
  const std::vector<BatchCounts::Entry>& entries = counts.entries;
  for (size_t index = 0; index < counts.places.size(); ++index) {
    if (index + kAhead < counts.places.size()) place_ids_.prefetch(counts.places[index + kAhead].key);
    add_place(counts.places[index]);
  }

  entry_buckets_.resize(entries.size());
  for (size_t index = 0; index < entries.size(); ++index) {
    if (index + kAhead < entries.size()) bucket_ids_.prefetch(entries[index + kAhead].hash);
    const BatchCounts::Entry& entry = entries[index];
    entry_buckets_[index] = bucket_ids_.find_or_add(entry.hash, buckets_.size());
    if (entry_buckets_[index] < buckets_.size()) continue;
    const StackId stack = intern_stack(std::span(counts.keys).subspan(entry.stack_begin, entry.stack_size));
    buckets_.push_back({context_of(entry, counts), place_ids_.find(entry.leaf), stack});
  }
  // In a loop of their own, these wait for memory all at once.
  for (size_t index = 0; index < entries.size(); ++index) {
    buckets_[entry_buckets_[index]].period += entries[index].weight.period;
    buckets_[entry_buckets_[index]].samples += entries[index].weight.samples;
  }
  for (const Moment& moment : counts.moments)
    moments_.push_back({moment.time, moment.period, entry_buckets_[moment.bucket]});
  return true;
}

void ProfileBuilder::free_indexes() {
  counters_.clear();
  counts_.clear();
  for (HashIndex* index : {&place_ids_, &context_ids_, &bucket_ids_, &node_ids_}) *index = {};
}

// Stacks that differed only in their addresses may be alike afterwards, so their buckets are merged.
void ProfileBuilder::add_inlined_calls() {
  replay::Frames& frames = profile_.frames();
  StackTable& stacks = profile_.stacks();
  frames.prefetch_debug_info(true);
  std::vector<StackId> expanded(nodes_.size(), kEmptyStack);
  for (StackId node = 1; node < nodes_.size(); ++node) {
    const std::span<const FrameId> calls = frames.with_inlined(nodes_[node].frame);
    StackId stack = expanded[nodes_[node].parent];
    for (auto call = calls.rbegin(); call != calls.rend(); ++call)
      stack = stacks.child(stack, profile_.options().stack_addresses ? *call : frames.function_of(*call).first_frame);
    expanded[node] = stack;
  }
  stacks.drop_index();

  std::vector<Bucket> merged;
  std::vector<uint32_t> new_ids;
  new_ids.reserve(buckets_.size());
  HashIndex merged_ids;
  for (const Bucket& bucket : buckets_) {
    const Bucket empty{bucket.context, bucket.leaf, expanded[bucket.stack]};
    const uint32_t id = merged_ids.find_or_add(hash_of(empty), merged.size());
    if (id == merged.size()) merged.push_back(empty);
    merged[id].period += bucket.period;
    merged[id].samples += bucket.samples;
    new_ids.push_back(id);
  }
  buckets_ = std::move(merged);
  for (Moment& moment : moments_) moment.bucket = new_ids[moment.bucket];
}

void ProfileBuilder::settle_times(const perfdata::Metadata& metadata, Source& source) {
  uint64_t first = UINT64_MAX, last = 0;
  const std::vector<Event>& events = profile_.events();
  const bool any_interval = std::any_of(events.begin(), events.end(), std::mem_fn(&Event::has_intervals));
  for (const Moment& moment : moments_) {
    const bool interval = any_interval && events[profile_.context_of(buckets_[moment.bucket]).event].has_intervals();
    first = std::min(first, moment.time - (interval ? std::min(moment.period, moment.time) : 0));
    last = std::max(last, moment.time);
  }
  if (last == 0) {
    moments_ = {};
    first = metadata.first_sample_time;
    last = std::max(first, metadata.last_sample_time);
  }
  for (Moment& moment : moments_) moment.time -= first;
  source.duration_nanos = last - first;
  if (metadata.clock && first)
    source.start_wall_nanos = metadata.clock->wall_nanos + first - metadata.clock->clock_nanos;
}

Profile ProfileBuilder::finish(replay::Replay& replay, Source source) && {
  free_indexes();
  const perfdata::Metadata& metadata = replay.metadata();
  for (uint32_t event = 0; event < metadata.events.size(); ++event)
    profile_.add_event({replay.event_name(event), unit_of(replay, event), replay.has_stacks(event)});

  replay::Frames& frames = profile_.frames();
  frames.add_all(places_);
  if (const ProfileOptions::Reading reading = profile_.options().debug_info;
      reading != ProfileOptions::Reading::kNothing)
    frames.prefetch_debug_info(reading == ProfileOptions::Reading::kLinesAndCalls);
  if (profile_.options().inlined && nodes_.size() > 1) {
    add_inlined_calls();
  } else {
    // Only with leaf addresses can a function have come first as another frame than the one in the stacks.
    if (profile_.options().leaf_addresses && !profile_.options().stack_addresses)
      for (StackId node = 1; node < nodes_.size(); ++node)
        nodes_[node].frame = frames.function_of(nodes_[node].frame).first_frame;
    profile_.stacks() = StackTable(std::move(nodes_));
  }

  source.host = metadata.hostname;
  source.command = command_of(metadata);
  source.symfs = replay.options().search.symfs;
  settle_times(metadata, source);
  profile_.add_source(std::move(source));
  profile_.set_buckets(std::move(buckets_), std::move(moments_));
  return std::move(profile_);
}

}  // namespace sonde::profile
