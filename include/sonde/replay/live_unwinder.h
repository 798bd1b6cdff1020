// Unwinds while recording: samples with registers and stack go in, and samples with ordinary call chains come out.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "sonde/replay/machine.h"
#include "sonde/replay/orderer.h"

namespace sonde::replay {

class SampleUnwinder;

class LiveUnwinder {
 public:
  // The events as they were opened, with their ids: CALLCHAIN (whose user part continues a stack past the window),
  // REGS_USER with unwind::register_mask(), and STACK_USER. Records of other events pass through.
  explicit LiveUnwinder(std::vector<perfdata::Event> events);
  LiveUnwinder(const LiveUnwinder&) = delete;
  ~LiveUnwinder();

  // The attr that describes what comes out.
  static perf_event_attr stored_attr(perf_event_attr opened);
  // For ids that appear later, as when a CPU comes online.
  void add_id(size_t event, uint64_t id);

  // Records in ring order, with a FINISHED_ROUND after each pass over the rings. The chunk's owner is kept until its
  // records are used: a sample can be unwound only when every mapping made before it, on any CPU, has come.
  void feed(const perfdata::Chunk& chunk);
  void finish();
  // In time order, without FINISHED_ROUND records.
  std::string take_output() { return std::exchange(output_, {}); }

  const std::array<uint64_t, perfdata::kStackEndCount>& stack_ends() const { return stack_ends_; }

 private:
  void drain();
  bool rewrite(perfdata::Record record);

  perfdata::Metadata metadata_;
  perfdata::EventTable events_;
  Orderer orderer_;
  Machine machine_;
  std::unique_ptr<SampleUnwinder> unwinder_;
  std::vector<uint64_t> chain_;
  std::string output_;
  std::array<uint64_t, perfdata::kStackEndCount> stack_ends_{};
};

}  // namespace sonde::replay
