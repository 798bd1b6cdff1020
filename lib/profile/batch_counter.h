// Counts the stacks of one batch, by their hashes and without naming anything. One per thread.
#pragma once

#include <string>
#include <vector>

#include "sample_shaper.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/batch_reader.h"

namespace sonde::profile {

struct BatchCounts {
  // The samples of the batch that fall into one bucket.
  struct Entry {
    uint64_t hash;  // of its context, leaf and stack
    uint64_t context_hash;
    uint64_t leaf;  // the key of a place
    Totals weight;
    uint32_t stack_begin, stack_size;  // in `keys`
    const replay::Task* task;
    uint32_t event;
    int32_t pid, tid, cpu;
    uint32_t payload_begin, payload_size;  // in `payloads`
  };

  void clear();

  // All in the order in which they first came.
  std::vector<Entry> entries;
  std::vector<uint64_t> keys;  // of the places of stacks, each leaf first
  // Has a place for each key that no earlier batch has given, and perhaps for some that one has.
  std::vector<replay::Place> places;
  std::string payloads;
  std::vector<Moment> moments;  // on the recording's clock, with entries for buckets
};

class BatchCounter {
 public:
  explicit BatchCounter(const ProfileOptions& options);

  // Must be given its batches in order, since it gives each place only once.
  void count(const replay::Batch& batch, replay::BatchReader& reader, BatchCounts& counts);

 private:
  static constexpr unsigned kPlaceCacheBits = 15;

  void count_sample(const replay::Sample& sample, const ShapedSample& shaped, replay::BatchReader& reader,
                    BatchCounts& counts);
  uint64_t add_stack(std::span<const replay::Place> stack, uint64_t hash, BatchCounts& counts);
  uint64_t address_key(const replay::Place& place, BatchCounts& counts);
  uint64_t function_key(const replay::Place& place, BatchCounts& counts);

  const ProfileOptions options_;
  const bool stacks_by_function_;
  HashCache<bool> given_addresses_{kPlaceCacheBits};
  HashCache<uint64_t> function_keys_{kPlaceCacheBits};  // by place
  HashIndex entry_ids_;
  SampleShaper shaper_;
};

}  // namespace sonde::profile
