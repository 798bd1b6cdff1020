// Samples and their symbolised call stacks as Perfetto's PerfSamples.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>
#include <string>
#include <vector>

#include "sonde/perfetto/packet.h"
#include "sonde/replay/replay.h"

namespace sonde::perfetto {

struct SampleEncoding {
  uint32_t sequence_id = sequence::kFirstSamples;
  std::string counter_name;
  bool stacks = true, kernel_frames = true, user_frames = true, inlined = false;
  size_t chunk_size = size_t{4} << 20;  // each chunk names its functions and stacks anew
};

// For the samples of one event.
class SampleEncoder {
 public:
  SampleEncoder(replay::Replay& replay, SampleEncoding encoding, ChunkSink sink)
      : replay_(replay), encoding_(std::move(encoding)), sink_(std::move(sink)) {}

  // While the replay is delivering it.
  void add(const replay::Sample& sample);
  void add_loss(const replay::Sample& when, uint64_t count);
  void flush();

 private:
  // What the chunk has named so far.
  struct Interned {
    absl::flat_hash_map<std::vector<replay::FrameId>, uint64_t> stacks;
    absl::flat_hash_set<replay::FrameId> frames;
    absl::flat_hash_set<replay::FunctionId> functions;
    absl::flat_hash_map<const symbols::Object*, uint64_t> mappings;
    absl::flat_hash_map<int32_t, replay::CommId> threads;
    uint64_t path_parts = 0;
  };

  uint64_t add_interned(Packet& packet);
  void begin_chunk(uint64_t time);
  void name_thread(const replay::Sample& sample);
  void collect_stack(const replay::Sample& sample);
  uint64_t intern_stack(Builder<proto::InternedData>& interned);
  void intern_frame(Builder<proto::InternedData>& interned, replay::FrameId id);
  uint64_t intern_mapping(Builder<proto::InternedData>& interned, const symbols::Object& object);

  replay::Replay& replay_;
  SampleEncoding encoding_;
  ChunkSink sink_;
  std::string chunk_;
  Interned interned_;
  std::vector<replay::FrameId> stack_;             // root first
  absl::flat_hash_map<int32_t, uint64_t> counts_;  // by CPU
};

}  // namespace sonde::perfetto
