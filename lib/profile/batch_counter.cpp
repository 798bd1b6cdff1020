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
      stacks_by_function_(!options.stack_addresses && !options.inlined),
      shaper_(options.shaping, options.stacks) {}

inline uint64_t BatchCounter::address_key(const replay::Place& place, BatchCounts& counts) {
  given_addresses_.get(place.key, [&] {
    counts.places.push_back(place);
    return true;
  });
  return place.key;
}

// The first place to come stands for its whole function.
inline uint64_t BatchCounter::function_key(const replay::Place& place, BatchCounts& counts) {
  return function_keys_.get(place.key, [&] {
    const replay::Code code = replay::code_at(place);
    const symbols::Symbol* symbol = code.symbol;
    uint64_t first = symbol ? symbol->address : place.offset;
    if (!symbol && options_.group_unnamed) first = replay::start_of_unnamed_function(place, code);
    const replay::Place start(*place.object, first, place.kernel);
    counts.places.push_back(place);
    counts.places.back().key =
        extend_hash(place.of_interpreter ? start.as_interpreters().key : start.key, symbol != nullptr);
    return counts.places.back().key;
  });
}

// Appends the keys of the places, and extends the hash by them.
uint64_t BatchCounter::add_stack(std::span<const replay::Place> stack, uint64_t hash, BatchCounts& counts) {
  counts.keys.resize(counts.keys.size() + stack.size());
  const std::span<uint64_t> keys = std::span(counts.keys).last(stack.size());
  for (size_t index = 0; index < stack.size(); ++index) {
    keys[index] = stacks_by_function_ ? function_key(stack[index], counts) : address_key(stack[index], counts);
    hash = extend_hash(hash, keys[index]);
  }
  return hash;
}

[[gnu::always_inline]] inline void BatchCounter::count_sample(const replay::Sample& sample, const ShapedSample& shaped,
                                                              replay::BatchReader& reader, BatchCounts& counts) {
  const int32_t pid = options_.threads ? sample.pid : -1;
  const int32_t tid = options_.threads ? sample.tid : -1;
  const int32_t cpu = options_.cpus ? sample.cpu : -1;
  uint64_t context_hash = extend_hash(0, pack(pid, tid));
  context_hash = extend_hash(context_hash, pack(sample.event, sample.thread->comm));
  context_hash = extend_hash(context_hash, cpu);
  const size_t payload_begin = counts.payloads.size();
  if (!shaped.details.empty()) counts.payloads += shaped.details;
  if (options_.payloads && !sample.raw.empty()) reader.print_payload(sample, counts.payloads);
  const bool has_payload = counts.payloads.size() > payload_begin;
  if (has_payload) context_hash = absl::HashOf(context_hash, std::string_view(counts.payloads).substr(payload_begin));

  const replay::Place& leaf_place = shaped.leaf;
  const size_t stack_begin = counts.keys.size();
  uint64_t leaf = leaf_place.key;
  uint64_t hash = context_hash;
  if (options_.stacks) {
    leaf = options_.leaf_addresses ? address_key(leaf_place, counts) : function_key(leaf_place, counts);
    hash = add_stack(shaped.stack, hash, counts);
  }
  hash = extend_hash(hash, leaf);

  const uint32_t id = entry_ids_.find_or_add(hash, counts.entries.size());
  if (id == counts.entries.size()) {
    if (!options_.stacks) counts.places.push_back(leaf_place);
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
    if (has_payload) counts.payloads.resize(payload_begin);
  }
  counts.entries[id].weight += {shaped.period, 1};
  if (options_.timeline) counts.moments.push_back({sample.time, shaped.period, id});
}

void BatchCounter::count(const replay::Batch& batch, replay::BatchReader& reader, BatchCounts& counts) {
  counts.clear();
  entry_ids_.clear();
  const auto ignore = [](perfdata::Record, const replay::Sample&) {};
  const auto count_shaped = [&](const replay::Sample& sample) {
    shaper_.shape(sample, reader, [&](const ShapedSample& shaped) { count_sample(sample, shaped, reader, counts); });
  };
  const auto count_as_it_is = [&](const replay::Sample& sample) {
    ShapedSample plain{.leaf = reader.leaf(sample), .period = sample.period};
    if (options_.stacks) plain.stack = reader.stack(sample);
    count_sample(sample, plain, reader, counts);
  };
  if (options_.shaping.is_needed())
    reader.read(batch, count_shaped, ignore);
  else
    reader.read(batch, count_as_it_is, ignore);
}

}  // namespace sonde::profile
