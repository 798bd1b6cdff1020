// Samples counted by thread, leaf and stack. Every table, tree, picture and export is derived from this.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "sonde/profile/stack_table.h"
#include "sonde/replay/replay.h"

namespace sonde::profile {

struct ProfileOptions {
  bool stacks = true;
  bool inlined = false;          // put inlined frames in the stacks
  bool leaf_addresses = false;   // otherwise a leaf is its Function::first_frame
  bool stack_addresses = false;  // likewise for the frames of stacks
  bool cpus = false;             // otherwise Context::cpu is -1
  bool threads = true;           // otherwise Context::pid and tid are -1
  bool payloads = false;         // otherwise Context::payload is 0
  bool timeline = false;         // keep each sample's time, which costs memory by the sample
};

using ContextId = uint32_t;

struct Context {
  uint32_t event;
  int32_t pid, tid, cpu;
  replay::CommId comm;
  uint32_t payload = 0;  // a tracepoint's printed fields: see Profile::payload
  bool operator==(const Context&) const = default;
};

// The samples that are alike in all that the options keep.
struct Bucket {
  ContextId context;
  replay::FrameId leaf;  // the sampled address, in its real function; gets the Self
  StackId stack;         // ends with the leaf; kEmptyStack where there is none
  uint64_t period = 0, samples = 0;
};

struct TimedSample {
  uint64_t time, period;
  uint32_t bucket;
};

struct Totals {
  uint64_t period = 0, samples = 0;
};

class Profile : public replay::Consumer {
 public:
  Profile(replay::Replay& replay, const ProfileOptions& options);

  void on_sample(const replay::Sample& sample) override;
  // Call once after the last sample. Needed only with `inlined`, so a live view without it can read at any time.
  void finish();

  replay::Replay& replay() const { return replay_; }
  replay::Frames& frames() const { return replay_.frames(); }
  const ProfileOptions& options() const { return options_; }
  const StackTable& stacks() const { return stacks_; }
  const std::vector<Context>& contexts() const { return contexts_; }
  const std::vector<Bucket>& buckets() const { return buckets_; }
  const std::vector<TimedSample>& timeline() const { return timeline_; }
  std::string_view payload(uint32_t id) const { return id ? std::string_view(payloads_[id - 1]) : ""; }
  // By event. Events after the last one that has samples are left out.
  const std::vector<Totals>& totals() const { return totals_; }

  // For live views, which decay old samples by adding them to a fresh profile of the same replay with less weight.
  void add(const Context& context, replay::FrameId leaf, std::span<const replay::FrameId> root_first, Totals weight);

 private:
  ContextId intern_context(const Context& context);
  uint32_t intern_payload(const replay::Sample& sample);
  // A new bucket still needs its stack.
  uint32_t bucket_of(ContextId context, replay::FrameId leaf, uint64_t stack_hash);
  void weigh(uint32_t bucket, uint32_t event, Totals weight);
  uint32_t count(ContextId context, replay::FrameId leaf, StackId stack, Totals weight);
  replay::FrameId whole_function(replay::FrameId frame);

  replay::Replay& replay_;
  ProfileOptions options_;
  StackTable stacks_;
  std::vector<Context> contexts_;
  std::vector<Bucket> buckets_;
  std::vector<TimedSample> timeline_;
  std::vector<Totals> totals_;
  absl::flat_hash_map<std::tuple<uint32_t, int32_t, int32_t, int32_t, replay::CommId, uint32_t>, ContextId>
      context_ids_;
  std::deque<std::string> payloads_;
  absl::flat_hash_map<std::string_view, uint32_t> payload_ids_;
  HashIndex bucket_ids_;
  std::vector<replay::FrameId> root_first_;
  std::array<ContextId, 64> recent_contexts_{};
  std::vector<replay::FrameId> first_frames_;  // by frame
};

// An object in which some sampled addresses have no name. Object::problem() says why, and what would fix it.
struct UnnamedCode {
  const symbols::Object* object;
  uint64_t leaf_samples = 0;   // samples taken at such an address
  uint64_t stack_samples = 0;  // samples with one anywhere

  // Largest first.
  bool operator<(const UnnamedCode& other) const {
    return std::tie(other.leaf_samples, other.stack_samples, object->path()) <
           std::tie(leaf_samples, stack_samples, other.object->path());
  }
};
std::vector<UnnamedCode> unnamed_code(const Profile& profile);

}  // namespace sonde::profile
