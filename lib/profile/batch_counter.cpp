#include "batch_counter.h"

#include <absl/hash/hash.h>

namespace sonde::profile {
namespace {

uint64_t pack(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

}  // namespace

void BatchCounts::clear() {
  entries.clear();
  keys.clear();
  places.clear();
  payloads.clear();
  moments.clear();
}

// Nearly every stack is distinct by its addresses, and far fewer are by their functions, so for stacks the symbols'
// bounds are looked up at once. Leaves alone are few either way, and counting them waits for no symbols to load.
// Inlined calls are found by address, so with them the addresses stay until they have been named.
BatchCounter::BatchCounter(const ProfileOptions& options)
    : options_(options),
      leaves_by_function_(options.stacks && !options.leaf_addresses),
      stacks_by_function_(!options.stack_addresses && !options.inlined) {}

uint64_t BatchCounter::address_key(const replay::Place& place, BatchCounts& counts) {
  given_addresses_.get(place.key, [&] {
    counts.places.push_back(place);
    return true;
  });
  return place.key;
}

// The first place to come stands for its whole function.
uint64_t BatchCounter::function_key(const replay::Place& place, BatchCounts& counts) {
  return function_keys_.get(place.key, [&] {
    const symbols::Symbol* symbol = replay::code_at(place).symbol;
    const replay::Place start(*place.object, symbol ? symbol->address : place.offset, place.kernel);
    counts.places.push_back(place);
    counts.places.back().key = extend_hash(start.key, symbol != nullptr);
    return counts.places.back().key;
  });
}

inline void BatchCounter::count_sample(const replay::Sample& sample, replay::BatchReader& reader, BatchCounts& counts) {
  const int32_t pid = options_.threads ? sample.pid : -1;
  const int32_t tid = options_.threads ? sample.tid : -1;
  const int32_t cpu = options_.cpus ? sample.cpu : -1;
  uint64_t context_hash = extend_hash(0, pack(pid, tid));
  context_hash = extend_hash(context_hash, pack(sample.event, sample.thread->comm));
  context_hash = extend_hash(context_hash, cpu);
  const size_t payload_begin = counts.payloads.size();
  if (options_.payloads && !sample.raw.empty()) {
    reader.print_payload(sample, counts.payloads);
    context_hash = absl::HashOf(context_hash, std::string_view(counts.payloads).substr(payload_begin));
  }

  const replay::Place leaf_place = reader.leaf(sample);
  const uint64_t leaf = leaves_by_function_ ? function_key(leaf_place, counts) : address_key(leaf_place, counts);
  uint64_t hash = extend_hash(context_hash, leaf);
  const size_t stack_begin = counts.keys.size();
  if (options_.stacks) {
    for (const replay::Place& place : reader.stack(sample)) {
      const uint64_t key = stacks_by_function_ ? function_key(place, counts) : address_key(place, counts);
      counts.keys.push_back(key);
      hash = extend_hash(hash, key);
    }
  }

  const uint32_t id = entry_ids_.find_or_add(hash, counts.entries.size());
  if (id == counts.entries.size()) {
    counts.entries.push_back({.hash = hash,
                              .context_hash = context_hash,
                              .leaf = leaf,
                              .stack_begin = static_cast<uint32_t>(stack_begin),
                              .stack_size = static_cast<uint32_t>(counts.keys.size() - stack_begin),
                              .task = sample.thread,
                              .event = sample.event,
                              .pid = pid,
                              .tid = tid,
                              .cpu = cpu,
                              .payload_begin = static_cast<uint32_t>(payload_begin),
                              .payload_size = static_cast<uint32_t>(counts.payloads.size() - payload_begin)});
  } else {
    counts.keys.resize(stack_begin);
    if (options_.payloads) counts.payloads.resize(payload_begin);
  }
  counts.entries[id].weight += {sample.period, 1};
  if (options_.timeline) counts.moments.push_back({sample.time, sample.period, id});
}

void BatchCounter::count(const replay::Batch& batch, replay::BatchReader& reader, BatchCounts& counts) {
  counts.clear();
  entry_ids_.clear();
  reader.read(
      batch, [&](const replay::Sample& sample) { count_sample(sample, reader, counts); },
      [](perfdata::Record, const replay::Sample&) {});
}

}  // namespace sonde::profile
