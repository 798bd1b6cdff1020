#include "sonde/profile/profile.h"

#include <algorithm>

namespace sonde::profile {

using replay::FrameId;

Profile::Profile(replay::Replay& replay, const ProfileOptions& options) : replay_(replay), options_(options) {}

FrameId Profile::whole_function(FrameId frame) {
  while (frame >= first_frames_.size()) first_frames_.push_back(frames().function_of(first_frames_.size()).first_frame);
  return first_frames_[frame];
}

ContextId Profile::intern_context(const Context& context) {
  // Consecutive samples mostly alternate between a few threads.
  ContextId& recent =
      recent_contexts_[static_cast<uint32_t>(context.tid + context.cpu + context.comm) % recent_contexts_.size()];
  if (recent < contexts_.size() && contexts_[recent] == context) return recent;
  const auto [entry, added] = context_ids_.try_emplace(
      {context.event, context.pid, context.tid, context.cpu, context.comm, context.payload}, contexts_.size());
  if (added) contexts_.push_back(context);
  if (context.event >= totals_.size()) totals_.resize(context.event + 1);
  return recent = entry->second;
}

uint32_t Profile::intern_payload(const replay::Sample& sample) {
  if (sample.raw.empty()) return 0;
  std::string text;
  replay_.tracepoints().print(sample.event, sample.raw, text);
  if (const auto found = payload_ids_.find(text); found != payload_ids_.end()) return found->second;
  const std::string_view kept = payloads_.emplace_back(std::move(text));
  return payload_ids_[kept] = payloads_.size();
}

StackId Profile::intern_stack(std::span<const FrameId> leaf_first) {
  // Inlined frames are found by address, so with them the addresses stay until finish().
  const bool addresses = options_.stack_addresses || options_.inlined;
  StackId stack = kEmptyStack;
  for (size_t index = leaf_first.size(); index-- > 0;)
    stack = stacks_.child(stack, addresses ? leaf_first[index] : whole_function(leaf_first[index]));
  return stack;
}

uint32_t Profile::count(ContextId context, FrameId leaf, StackId stack, Totals weight) {
  const auto [entry, added] = bucket_ids_.try_emplace({uint64_t{stack} << 32 | leaf, context}, buckets_.size());
  if (added) buckets_.push_back({context, leaf, stack});
  Bucket& bucket = buckets_[entry->second];
  bucket.period += weight.period;
  bucket.samples += weight.samples;
  Totals& totals = totals_[contexts_[context].event];
  totals.period += weight.period;
  totals.samples += weight.samples;
  return entry->second;
}

void Profile::on_sample(const replay::Sample& sample) {
  const ContextId context = intern_context({sample.event, options_.threads ? sample.pid : -1,
                                            options_.threads ? sample.tid : -1, options_.cpus ? sample.cpu : -1,
                                            sample.thread->comm, options_.payloads ? intern_payload(sample) : 0});
  const FrameId leaf = replay_.leaf(sample);
  const StackId stack = options_.stacks ? intern_stack(replay_.stack(sample).frames) : kEmptyStack;
  const uint32_t bucket =
      count(context, options_.leaf_addresses ? leaf : whole_function(leaf), stack, {sample.period, 1});
  if (options_.timeline) timeline_.push_back({sample.time, sample.period, bucket});
}

void Profile::add(const Context& context, FrameId leaf, std::span<const FrameId> root_first, Totals weight) {
  StackId stack = kEmptyStack;
  for (const FrameId frame : root_first) stack = stacks_.child(stack, frame);
  count(intern_context(context), leaf, stack, weight);
}

void Profile::finish() {
  if (!options_.inlined || stacks_.size() == 1) return;
  frames().prefetch_debug_info(true);
  const StackTable sampled = std::exchange(stacks_, {});
  std::vector<StackId> expanded(sampled.size(), kEmptyStack);
  for (StackId node = 1; node < sampled.size(); ++node) {
    const std::span<const FrameId> calls = frames().with_inlined(sampled.frame(node));
    StackId stack = expanded[sampled.parent(node)];
    for (size_t index = calls.size(); index-- > 0;)
      stack = stacks_.child(stack, options_.stack_addresses ? calls[index] : whole_function(calls[index]));
    expanded[node] = stack;
  }

  bucket_ids_.clear();
  totals_.assign(totals_.size(), {});
  std::vector<uint32_t> merged;
  for (const Bucket& bucket : std::exchange(buckets_, {}))
    merged.push_back(count(bucket.context, bucket.leaf, expanded[bucket.stack], {bucket.period, bucket.samples}));
  for (TimedSample& sample : timeline_) sample.bucket = merged[sample.bucket];
}

std::vector<UnnamedCode> unnamed_code(const Profile& profile) {
  const replay::Frames& frames = profile.frames();
  const StackTable& stacks = profile.stacks();
  // For each stack, the nearest node at or above its leaf whose frame has no name, so that only those are visited.
  std::vector<bool> named(frames.size());
  for (FrameId frame = 0; frame < frames.size(); ++frame) named[frame] = frames.function_of(frame).resolved();
  std::vector<StackId> nearest(stacks.size(), kEmptyStack);
  for (StackId node = 1; node < stacks.size(); ++node)
    nearest[node] = named[stacks.frame(node)] ? nearest[stacks.parent(node)] : node;

  struct Tally {
    UnnamedCode code;
    const Bucket* last_counted = nullptr;
  };
  absl::flat_hash_map<const symbols::Object*, Tally> tallies;
  for (const Bucket& bucket : profile.buckets()) {
    const auto tally = [&](FrameId frame) -> UnnamedCode& {
      Tally& found = tallies[frames[frame].object];
      found.code.object = frames[frame].object;
      if (std::exchange(found.last_counted, &bucket) != &bucket) found.code.stack_samples += bucket.samples;
      return found.code;
    };
    if (!named[bucket.leaf]) tally(bucket.leaf).leaf_samples += bucket.samples;
    for (StackId node = nearest[bucket.stack]; node != kEmptyStack; node = nearest[stacks.parent(node)])
      tally(stacks.frame(node));
  }
  std::vector<UnnamedCode> all;
  for (const auto& [object, tally] : tallies) all.push_back(tally.code);
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace sonde::profile
