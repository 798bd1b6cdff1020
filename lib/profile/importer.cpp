#include "importer.h"

namespace sonde::profile {
namespace {

constexpr uint32_t kNotImported = UINT32_MAX;

}  // namespace

Importer::Importer(Profile& into, const Profile& from, std::vector<uint32_t> events, uint32_t first_source)
    : into_(into),
      from_(from),
      events_(std::move(events)),
      first_source_(first_source),
      contexts_(from.contexts().size(), kNotImported),
      frames_(from.frames().size(), kNotImported),
      stacks_(from.stacks().size(), kNotImported) {
  stacks_[kEmptyStack] = kEmptyStack;
}

ContextId Importer::context(ContextId id) {
  if (contexts_[id] != kNotImported) return contexts_[id];
  Context context = from_.contexts()[id];
  context.event = events_[context.event];
  context.comm = into_.intern_text(from_.text(context.comm));
  context.payload = into_.intern_text(from_.text(context.payload));
  context.source += first_source_;
  contexts_[id] = into_.intern_context(context);
  return contexts_[id];
}

replay::FrameId Importer::frame(replay::FrameId id, bool keep_address) {
  if (frames_[id] == kNotImported) frames_[id] = into_.frames().intern_from(from_.frames(), id);
  return keep_address ? frames_[id] : into_.frames().function_of(frames_[id]).first_frame;
}

StackId Importer::stack(StackId id) {
  const StackTable& from = from_.stacks();
  for (StackId node = id; stacks_[node] == kNotImported; node = from.parent(node)) pending_.push_back(node);
  for (; !pending_.empty(); pending_.pop_back()) {
    const StackId node = pending_.back();
    const replay::FrameId called = frame(from.frame(node), into_.options().stack_addresses);
    stacks_[node] = into_.stacks().child(stacks_[from.parent(node)], called);
  }
  return stacks_[id];
}

Bucket Importer::bucket(const Bucket& bucket) {
  return {context(bucket.context), frame(bucket.leaf, into_.options().leaf_addresses), stack(bucket.stack),
          bucket.period, bucket.samples};
}

}  // namespace sonde::profile
