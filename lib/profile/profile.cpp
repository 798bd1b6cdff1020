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

uint32_t Profile::bucket_of(ContextId context, FrameId leaf, uint64_t stack_hash) {
  const uint64_t hash = extend_hash(stack_hash, uint64_t{context} << 32 | leaf);
  if (const uint32_t known = bucket_ids_.find(hash); known != HashIndex::kAbsent) return known;
  bucket_ids_.insert(hash, buckets_.size());
  buckets_.push_back({context, leaf, kEmptyStack});
  return buckets_.size() - 1;
}

void Profile::weigh(uint32_t bucket, uint32_t event, Totals weight) {
  buckets_[bucket].period += weight.period;
  buckets_[bucket].samples += weight.samples;
  totals_[event].period += weight.period;
  totals_[event].samples += weight.samples;
}

uint32_t Profile::count(ContextId context, FrameId leaf, StackId stack, Totals weight) {
  const uint32_t bucket = bucket_of(context, leaf, stacks_.hash(stack));
  buckets_[bucket].stack = stack;
  weigh(bucket, contexts_[context].event, weight);
  return bucket;
}

void Profile::on_sample(const replay::Sample& sample) {
  const ContextId context = intern_context({sample.event, options_.threads ? sample.pid : -1,
                                            options_.threads ? sample.tid : -1, options_.cpus ? sample.cpu : -1,
                                            sample.thread->comm, options_.payloads ? intern_payload(sample) : 0});
  const FrameId leaf = replay_.leaf(sample);
  const std::span<const FrameId> leaf_first =
      options_.stacks ? replay_.stack(sample).frames : std::span<const FrameId>();
  if (first_frames_.size() < frames().size()) whole_function(frames().size() - 1);

  // Inlined frames are found by address, so with them the addresses stay until finish().
  const bool addresses = options_.stack_addresses || options_.inlined;
  root_first_.resize(leaf_first.size());
  uint64_t hash = 0;
  for (size_t depth = 0; depth < leaf_first.size(); ++depth) {
    const FrameId frame = leaf_first[leaf_first.size() - 1 - depth];
    hash = extend_hash(hash, root_first_[depth] = addresses ? frame : first_frames_[frame]);
  }
  // Most samples repeat an earlier one, and never touch the stack table.
  const size_t known_buckets = buckets_.size();
  const uint32_t bucket = bucket_of(context, options_.leaf_addresses ? leaf : first_frames_[leaf], hash);
  if (bucket == known_buckets) buckets_[bucket].stack = stacks_.intern(root_first_);
  weigh(bucket, sample.event, {sample.period, 1});
  if (options_.timeline) timeline_.push_back({sample.time, sample.period, bucket});
}

void Profile::add(const Context& context, FrameId leaf, std::span<const FrameId> root_first, Totals weight) {
  count(intern_context(context), leaf, stacks_.intern(root_first), weight);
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

  bucket_ids_ = {};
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
