// The kernel unwinder's rules, by file and offset, in memory that its programs read as it is written.
//
// It has a fixed size. A rule that finds no room takes the place of another, which is then missed and added again.
#pragma once

#include <cstdint>
#include <optional>

struct SharedRules;

namespace sonde::bpf {

// How to get from a frame to its caller's, with the stack and frame pointers alone.
struct FrameStep {
  enum class Kind : uint8_t { kNeedsCopy, kRoot, kFromStackPointer, kFromFramePointer };
  // In the last two fields, beside offsets from the frame address. An unchanged return address is in the link register.
  static constexpr int16_t kUnchanged = 0, kLost = 1;
  static constexpr uint32_t kLargestFrame = (1 << 28) - 1;

  Kind kind = Kind::kNeedsCopy;
  uint32_t frame_size = 0;  // from the register that `kind` names to the frame address
  int16_t return_address = kUnchanged, frame_pointer = kUnchanged;

  bool operator==(const FrameStep&) const = default;
};

// The kernel's name for one version of one file.
using FileKey = uint64_t;

class RuleTable {
 public:
  static constexpr uint64_t kChunkBytes = 64;

  // Some bytes of one chunk of a file, a bit for each.
  struct Bytes {
    uint64_t chunk_offset = 0;
    uint64_t sampled = 0;    // where the step holds for a sampled address
    uint64_t call_ends = 0;  // the last bytes of the calls after which it holds
  };

  static size_t size_in_bytes();
  // `memory` has that size, and starts as zeros.
  explicit RuleTable(void* memory) : shared_(static_cast<SharedRules*>(memory)) {}

  // One thread at a time may call these.
  void add(FileKey file, Bytes bytes, FrameStep step);
  std::optional<FrameStep> find(FileKey file, uint64_t offset, bool after_call) const;

 private:
  SharedRules* shared_;
  uint64_t evictions_ = 0;
};

}  // namespace sonde::bpf
