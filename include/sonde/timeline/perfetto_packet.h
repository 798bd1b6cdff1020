// The frame around everything in a Perfetto trace. Field numbers, here and in the encoders, are those of Perfetto's
// protos/perfetto/trace/perfetto_trace.proto.
#pragma once

#include <functional>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::timeline {

using Proto = protozero::pbf_writer;

// Takes whole packets that need no others to be understood, so that a ring buffer may drop any such chunk.
using ChunkSink = std::function<void(std::string chunk)>;

// TracePacket's fields.
namespace packet {
constexpr uint32_t kFtraceEvents = 1, kProcessTree = 2, kClockSnapshot = 6, kSysStats = 7, kTimestamp = 8,
                   kProcessStats = 9, kSequenceId = 10, kInternedData = 12, kSequenceFlags = 13, kFtraceStats = 34,
                   kTraceStats = 35, kSystemInfo = 45, kDefaults = 59, kPerfSample = 66, kCpuInfo = 67;
constexpr uint32_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet

// Interned names hold within one sequence. Recordings of samples take an id each, from kFirstSamples up.
namespace sequence {
constexpr uint32_t kGeneral = 1, kFtrace = 2, kFirstSamples = 3;
}

// Appends a packet to `out` when it goes out of scope. A time of 0 is left out.
class Packet {
 public:
  Packet(std::string& out, uint64_t time, uint32_t sequence_id = sequence::kGeneral) : trace_(out), packet_(trace_, 1) {
    if (time != 0) packet_.add_uint64(packet::kTimestamp, time);
    packet_.add_uint32(packet::kSequenceId, sequence_id);
  }

  Proto& fields() { return packet_; }
  Proto message(uint32_t field) { return {packet_, field}; }
  // Completes the packet before that.
  void finish() { packet_.commit(); }

 private:
  Proto trace_, packet_;
};

inline void add_text(Proto& message, uint32_t field, std::string_view text) {
  message.add_string(field, text.empty() ? "" : text.data(), text.size());
}

struct TaskEntry {
  int32_t tid = 0, tgid = 0;
  std::string name;                       // of the thread; may be empty
  std::vector<std::string> command_line;  // where it leads its process
  int32_t parent = -1, uid = -1;
};
std::string process_tree_packet(uint64_t time, const std::vector<TaskEntry>& tasks);

}  // namespace sonde::timeline
