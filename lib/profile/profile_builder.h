// Count first, name later. Workers count a batch each, their counts are added up in the order of the batches, and at
// the end each distinct place is named once. Everything gets its id when it first comes in that order, so the profile
// does not depend on which worker had which batch.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "batch_counter.h"
#include "sonde/perfdata/metadata.h"
#include "sonde/replay/replay.h"
#include "sonde/symbols/object.h"

namespace sonde::profile {

class ProfileBuilder final : public replay::BatchConsumer {
 public:
  ProfileBuilder(const ProfileOptions& options, bool demangle, PipelineSize size);

  PipelineSize size() const override { return size_; }
  uint64_t batch_bytes() const override;
  void work(const replay::Batch& batch, replay::BatchReader& reader, unsigned slot, unsigned worker) override;
  bool commit(const replay::Batch& batch, unsigned slot) override;

  // Takes the events from the replay, and fills in what it says of the source.
  Profile finish(replay::Replay& replay, Source source) &&;

 private:
  void add_place(const replay::Place& place);
  ContextId context_of(const BatchCounts::Entry& entry, const BatchCounts& counts);
  StackId intern_stack(std::span<const uint64_t> leaf_first);
  void free_indexes();
  void add_inlined_calls();
  void settle_times(const perfdata::Metadata& metadata, Source& source);

  const PipelineSize size_;
  std::vector<std::unique_ptr<BatchCounter>> counters_;  // by worker
  std::vector<BatchCounts> counts_;                      // by slot

  // Until finish() has named them, frames are indices into places_.
  Profile profile_;
  std::vector<replay::Place> places_;
  absl::flat_hash_map<const symbols::Object*, std::shared_ptr<symbols::Object>> objects_;  // keeps theirs alive
  std::vector<StackTable::Node> nodes_{1};
  std::vector<Bucket> buckets_;
  std::vector<Moment> moments_;
  HashIndex place_ids_, context_ids_, bucket_ids_;
  HashIndex node_ids_;  // by the hash of the whole way from the root
  std::vector<uint64_t> path_hashes_;
  std::vector<uint32_t> entry_buckets_;
};

}  // namespace sonde::profile
