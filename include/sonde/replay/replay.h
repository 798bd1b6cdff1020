// The one path from records to resolved samples, whether they come from a file, a pipe or live rings.
// A Consumer gets them one by one, in order, with named frames. A BatchConsumer gets whole batches, on every core.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sonde/base/pipeline.h"
#include "sonde/replay/batch_reader.h"
#include "sonde/replay/frames.h"
#include "sonde/replay/sequencer.h"

namespace sonde::replay {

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
  // Between batches, where reading may have to wait for a pipe.
  virtual void on_pause() {}
  // Asked between batches.
  virtual bool wants_more() const { return true; }
};

// The stages are those of a pipeline: see base/pipeline.h for what may run at once.
class BatchConsumer {
 public:
  virtual ~BatchConsumer() = default;
  virtual PipelineSize size() const = 0;
  // Of records. Larger batches cost less to hand out, and more memory.
  virtual uint64_t batch_bytes() const = 0;
  virtual void work(const Batch& batch, BatchReader& reader, unsigned slot, unsigned worker) = 0;
  // False stops the replay.
  virtual bool commit(const Batch& batch, unsigned slot) = 0;
};

// A source that is asked for its records. One that brings them by itself needs none of this.
struct Supply {
  // Called when no record's turn has come, to push() more. False ends the delivery. But with `may_wait` false there are
  // records in hand: a source that might have to wait then returns false, and is asked again once they are out.
  std::function<bool(bool may_wait)> more;
  std::function<void(uint64_t bytes)> on_batch;
  // Memory that more() will soon read for the first time. That wait is the longest part of the one stage that cannot
  // be shared, so the workers fetch it.
  std::function<std::string_view()> upcoming;
};

class Replay {
 public:
  // `metadata` must outlive this. Call refresh_events() whenever it has changed.
  Replay(const perfdata::Metadata& metadata, ReplayOptions options);
  Replay(const Replay&) = delete;

  // Live sources end each pass over their rings with a FINISHED_ROUND record.
  void push(const perfdata::Chunk& chunk) { sequencer_.push(chunk); }
  void end_input() { sequencer_.end_input(); }
  void refresh_events() { sequencer_.refresh_events(); }

  // Both deliver the records whose turn has come.
  void deliver(Consumer& consumer, const Supply& supply = {});
  void deliver(BatchConsumer& consumer, const Supply& supply = {});

  // For the sample that a Consumer has in hand. Nothing is resolved or unwound unless these are called.
  FrameId leaf(const Sample& sample) { return frame_at(reader().leaf(sample)); }
  Stack stack(const Sample& sample);
  Frames& frames() { return frames_; }
  const Frames& frames() const { return frames_; }

  const perfdata::Metadata& metadata() const { return metadata_; }
  const ReplayOptions& options() const { return options_; }
  std::string event_name(uint32_t event) { return sequencer_.setting()->events[event].name; }
  bool has_stacks(uint32_t event) { return sequencer_.setting()->events[event].has_stacks; }
  // perf shows inlined frames by default just where it unwinds.
  bool inlines_by_default() const;
  const std::string& comm(CommId id) const { return sequencer_.machine().comm(id); }
  // As of the end of the latest batch. A Sample's `thread` has it as it was then.
  Machine& machine() { return sequencer_.machine(); }
  const Machine& machine() const { return sequencer_.machine(); }
  Tracepoints& tracepoints() { return sequencer_.tracepoints(); }
  const char* oldest_mapped_record() const { return sequencer_.oldest_mapped_record(); }
  Losses losses() const;
  const ThreadCounts& thread_counts() const { return sequencer_.thread_counts(); }
  const Setting& setting() { return *sequencer_.setting(); }
  // How many have passed the filters, and gone to a Consumer.
  uint64_t samples_consumed() const { return samples_consumed_; }

 private:
  bool fill(Batch& batch, uint64_t size, const Supply& supply);
  BatchReader& reader(unsigned worker = 0);
  FrameId frame_at(const Place& place);

  const perfdata::Metadata& metadata_;
  const perfdata::Metadata reader_facts_;  // a copy of what readers need, since they start on other threads
  ReplayOptions options_;
  Sequencer sequencer_;
  std::vector<std::unique_ptr<BatchReader>> readers_;  // by worker; each made when first needed
  Losses readers_losses_;
  uint64_t samples_consumed_ = 0;
  Frames frames_;
  HashIndex frame_ids_;  // by place
  std::vector<FrameId> stack_;
};

}  // namespace sonde::replay
