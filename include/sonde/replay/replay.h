// The one path from records to resolved samples, whether they come from a file, a pipe or live rings.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sonde/perfdata/records.h"
#include "sonde/replay/filter.h"
#include "sonde/replay/frames.h"
#include "sonde/replay/machine.h"
#include "sonde/replay/orderer.h"
#include "sonde/replay/tracepoints.h"

namespace sonde::replay {

constexpr std::string_view kOffCpuEvent = "offcpu-time";

struct Sample : perfdata::Sample {
  uint32_t event = 0;  // an index into Metadata::events
  const Thread* thread = nullptr;
};

// Leaf first, without inlined frames. Empty where the event records no stacks.
struct Stack {
  std::span<const FrameId> frames;
  std::span<const uint64_t> addresses;  // as sampled
};

class Consumer {
 public:
  virtual ~Consumer() = default;
  virtual void on_sample(const Sample& sample) = 0;
  // Any other record of the kernel's, once it has taken effect. `when` has its time, CPU and thread.
  virtual void on_record(perfdata::Record /*record*/, const Sample& /*when*/) {}
  // Between chunks, where reading may have to wait for a pipe.
  virtual void on_pause() {}
  // Asked between chunks.
  virtual bool wants_more() const { return true; }
};

struct ReplayOptions {
  symbols::SearchOptions search;
  Filter filter;
  // `report` applies the thread and function filters itself, because its percentages are of all samples.
  bool filter_moments_only = false;
  // CPU and off-CPU samples all come as event 0, weighted in nanoseconds. Other events are dropped.
  bool wall_clock = false;
  // Put a frame "[sleeping]" or "[waiting for a CPU]" on top of each off-CPU stack.
  bool wait_reasons = true;
  // Deliver as early as possible, at the price of trusting FINISHED_ROUND.
  bool streamed = false;
  // The same, for a view that runs without end: all addresses outside the mappings count as one.
  bool live = false;
  size_t max_stack = SIZE_MAX;
};

struct Losses {
  uint64_t lost = 0;  // as the kernel reported
  uint64_t throttles = 0;
  uint64_t malformed = 0;
  uint64_t unknown_event = 0;
  uint64_t out_of_order = 0;
  // By perfdata::StackEnd, for the stacks that were asked for.
  std::array<uint64_t, perfdata::kStackEndCount> stack_ends{};
};

class StackResolver;

class Replay {
 public:
  // `metadata` must outlive this. It may gain events: then call refresh_events().
  Replay(const perfdata::Metadata& metadata, ReplayOptions options);
  Replay(const Replay&) = delete;
  ~Replay();

  // Live sources end each pass over their rings with a FINISHED_ROUND record.
  void push(const perfdata::Chunk& chunk) { orderer_.push(chunk); }
  void end_input() { orderer_.finish(); }
  // Delivers the records whose turn has come. False where it stopped after `byte_budget` bytes with more to do.
  bool deliver(Consumer& consumer, uint64_t byte_budget = UINT64_MAX);
  void refresh_events();
  const char* oldest_mapped_record() const { return orderer_.oldest_mapped_record(); }

  // For the sample being delivered. Nothing is resolved or unwound unless these are called.
  FrameId leaf(const Sample& sample);
  Stack stack(const Sample& sample);

  const perfdata::Metadata& metadata() const { return metadata_; }
  const ReplayOptions& options() const { return options_; }
  std::string event_name(uint32_t event) const;
  bool has_stacks(uint32_t event) const;
  // perf shows inlined frames by default just where it unwinds.
  bool inlines_by_default() const;
  Frames& frames() { return frames_; }
  const Frames& frames() const { return frames_; }
  const std::string& comm(CommId id) const { return machine_.comm(id); }
  Machine& machine() { return machine_; }
  Tracepoints& tracepoints() { return tracepoints_; }
  Losses losses() const;

 private:
  void deliver_sample(perfdata::Record record, Consumer& consumer);
  void deliver_counters(Consumer& consumer);
  void deliver_other(perfdata::Record record, Consumer& consumer);
  void offer(Consumer& consumer);

  const perfdata::Metadata& metadata_;
  ReplayOptions options_;
  perfdata::EventTable events_;
  Orderer orderer_;
  Machine machine_;
  Frames frames_;
  mutable Tracepoints tracepoints_;
  std::unique_ptr<StackResolver> resolver_;
  Sample sample_;
  uint32_t recorded_event_ = 0;  // of sample_, whose own `event` may be a group member or the wall clock
  std::vector<bool> off_cpu_;    // by event: its samples say why the thread waited
  bool filters_ = false;
  std::optional<perf_event_attr> cpu_event_;
  std::vector<uint64_t> nanos_per_sample_;  // for the wall clock: 0 drops the event, 1 keeps its period
  absl::flat_hash_map<std::pair<uint64_t, int32_t>, uint64_t> last_counts_;
  Losses losses_;
  uint64_t lost_samples_ = 0;
};

// Fails, saying how to record one, unless the recording has both CPU and off-CPU time.
Status check_wall_clock(const perfdata::Metadata& metadata);

}  // namespace sonde::replay
