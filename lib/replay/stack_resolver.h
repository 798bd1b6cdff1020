// Turns a sample's addresses into frames, and says whether its stack reaches a root.
#pragma once

#include "sample_unwinder.h"
#include "sonde/replay/replay.h"

namespace sonde::replay {

class StackResolver {
 public:
  StackResolver(const perfdata::Metadata& metadata, Machine& machine, Frames& frames, bool live);

  FrameId leaf(const Sample& sample) {
    // A recorder that sets no mode, as NuttX's does not, has one address space.
    const uint16_t mode = sample.cpu_mode() ? sample.cpu_mode() : PERF_RECORD_MISC_USER;
    return frame_at(sample.ip, space_of(mode, sample), kind_of(mode), sample.time);
  }
  Stack stack(const Sample& sample, const perf_event_attr& attr, perfdata::StackEnd& end);
  // The stack that stack() has just given, under a frame that says why the thread was off the CPU.
  Stack with_wait_reason(const Sample& sample, size_t depth);

 private:
  enum Kind : uint32_t { kKernel = 1, kAfterCall = 2 };
  struct CachedFrame {
    uint64_t address = 0;
    uint32_t tag = 0;  // generation and kind
    FrameId frame = 0;
  };
  static constexpr unsigned kCacheBits = 15;

  static uint32_t kind_of(uint16_t mode) {
    return mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL ? uint32_t{kKernel} : 0;
  }
  const AddressSpace& space_of(uint16_t mode, const Sample& sample) const {
    return mode == PERF_RECORD_MISC_KERNEL ? machine_.kernel()
           : mode == PERF_RECORD_MISC_USER ? *sample.thread->space
                                           : nowhere_;
  }
  FrameId frame_at(uint64_t address, const AddressSpace& space, uint32_t kind, uint64_t time) {
    const uint32_t tag = space.generation() << 2 | kind;
    CachedFrame& cached = cache_[cache_slot(address, tag, kCacheBits)];
    return cached.address == address && cached.tag == tag ? cached.frame : resolve({address, tag}, space, time, cached);
  }
  FrameId resolve(CachedFrame wanted, const AddressSpace& space, uint64_t time, CachedFrame& slot);
  perfdata::StackEnd judge_end(perfdata::StackEnd recorded, size_t count, size_t user_frames,
                               const perf_event_attr& attr);
  enum class Role : uint8_t { kNotYetKnown, kOrdinary, kStartsThreads, kUnnamedInLibc, kUnmapped };
  Role role_of(FrameId frame);

  Machine& machine_;
  Frames& frames_;
  SampleUnwinder unwinder_;
  const bool ends_are_recorded_, live_;
  const AddressSpace nowhere_{};
  std::vector<CachedFrame> cache_;
  std::vector<Role> roles_;  // by frame
  std::vector<uint64_t> unwound_, addresses_;
  std::vector<FrameId> stack_;
};

}  // namespace sonde::replay
