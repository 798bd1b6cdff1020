// The frame around everything in a Perfetto trace, and the packets that more than one writer needs.
#pragma once

#include <cstdint>
#include <functional>
#include <protozero/pbf_builder.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/perfetto/protos.h"

namespace sonde::perfetto {

// Writes one message, which is complete when this goes out of scope. An empty message is left out.
template <typename Fields>
using Builder = protozero::pbf_builder<Fields>;

// Takes whole packets that need no others to be understood, so that a ring buffer may drop any such chunk.
using ChunkSink = std::function<void(std::string chunk)>;

// Interned names hold within one sequence. Each event that is sampled takes an id, from kFirstSamples up.
namespace sequence {
constexpr uint32_t kGeneral = 1;
constexpr uint32_t kFtrace = 2;
constexpr uint32_t kFirstSamples = 3;
}  // namespace sequence

constexpr uint64_t kNoTime = 0;

// Appends a packet to `out`, which must not be used until the packet is out of scope or finished.
class Packet {
 public:
  Packet(std::string& out, uint64_t time, uint32_t sequence_id = sequence::kGeneral)
      : trace_(out), packet_(trace_, proto::Trace::kPacket) {
    if (time != kNoTime) packet_.add_uint64(proto::TracePacket::kTimestamp, time);
    packet_.add_uint32(proto::TracePacket::kSequenceId, sequence_id);
  }

  Builder<proto::TracePacket>& fields() { return packet_; }
  void finish() { packet_.commit(); }

 private:
  Builder<proto::Trace> trace_;
  Builder<proto::TracePacket> packet_;
};

// A packet of one message, which `fill(Builder<Fields>&)` writes.
template <typename Fields, typename Fill>
std::string single_packet(uint64_t time, proto::TracePacket field, const Fill& fill) {
  std::string chunk;
  Packet packet(chunk, time);
  {
    Builder<Fields> message(packet.fields(), field);
    fill(message);
  }
  packet.finish();
  return chunk;
}

template <typename Message, typename Field>
void add_text(Message& message, Field field, std::string_view text) {
  message.add_string(field, text.empty() ? "" : text.data(), text.size());
}

void add_interned_string(Builder<proto::InternedData>& interned, proto::InternedData field, uint64_t id,
                         std::string_view text);

struct TaskEntry {
  int32_t tid = 0, tgid = 0;
  std::string name;                       // of the thread; may be empty
  std::vector<std::string> command_line;  // where it leads its process
  int32_t parent = -1, uid = -1;
};
// Empty where there are no tasks.
std::string process_tree_packet(uint64_t time, const std::vector<TaskEntry>& tasks);

struct ClockReading {
  proto::BuiltinClock clock;
  uint64_t nanos;
};
// Says that the trace is on the boot clock, and how the others stood.
std::string clock_packet(uint64_t time, const std::vector<ClockReading>& readings);

}  // namespace sonde::perfetto
