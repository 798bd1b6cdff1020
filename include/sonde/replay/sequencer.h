// The part of reading that has to go in order. It sorts the records, follows the tasks and mappings, and deals the
// samples out in batches. Of a sample it looks only at the time and the thread: the rest is left to a BatchReader.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>

#include <map>
#include "sonde/replay/batch.h"
#include "sonde/replay/machine.h"
#include "sonde/replay/options.h"
#include "sonde/replay/orderer.h"
#include "sonde/replay/tracepoints.h"

namespace sonde::replay {

// What `record -s` notes as each thread exits, by process and thread, and then by event.
using ThreadCounts = std::map<std::pair<int32_t, int32_t>, std::map<uint32_t, uint64_t>>;

class Sequencer {
 public:
  // Both must outlive this. Call refresh_events() whenever the metadata has changed.
  Sequencer(const perfdata::Metadata& metadata, const ReplayOptions& options);
  Sequencer(const Sequencer&) = delete;

  // Live sources end each pass over their rings with a FINISHED_ROUND record.
  void push(const perfdata::Chunk& chunk);
  void end_input() { orderer_.finish(); }
  void refresh_events();
  // Does the housekeeping of ReplayOptions::live. No batch may be in use.
  void tidy();
  // Adds the records whose turn has come, until the batch has had `size` bytes. False where they ran out before that.
  bool fill(Batch& batch, uint64_t size);
  // A JIT that announces its jitdump changes an object that earlier batches may be using, so filling pauses there.
  // Resume once all of them are done with.
  bool paused() const { return paused_; }
  void resume() { paused_ = false; }

  const std::shared_ptr<const Setting>& setting();
  Machine& machine() { return machine_; }
  const Machine& machine() const { return machine_; }
  Tracepoints& tracepoints() { return tracepoints_; }
  const char* oldest_mapped_record() const { return orderer_.oldest_mapped_record(); }
  Losses losses() const;
  const ThreadCounts& thread_counts() const { return thread_counts_; }

 private:
  // Where a thread's Task is in the batch, for as long as `epoch_` stays the same.
  struct RecentTask {
    uint64_t epoch = 0;
    int32_t pid = 0, tid = 0;
    uint32_t index = 0;
  };
  static constexpr size_t kRecentTasks = 1024;

  uint32_t task_of(int32_t pid, int32_t tid, Batch& batch);
  void note_jit_growth();
  void add_announcement(Batch& batch);
  bool passes_switches(uint32_t event);
  void add_sample(perfdata::Record record, Batch& batch);
  void add_readings(Batch& batch);
  void add_loss(perfdata::Record record, const perfdata::Loss& loss);
  void add_other(perfdata::Record record, Batch& batch);
  Setting describe();

  const perfdata::Metadata& metadata_;
  const ReplayOptions& options_;
  perfdata::EventTable events_;
  Orderer orderer_;
  Machine machine_;
  Tracepoints tracepoints_;
  std::shared_ptr<RuntimeFunctions> runtime_functions_ = std::make_shared<RuntimeFunctions>();
  std::shared_ptr<CgroupNames> cgroups_ = std::make_shared<CgroupNames>();
  ThreadCounts thread_counts_;
  bool is_switched_on_ = options_.switch_on.empty();
  std::shared_ptr<const Setting> setting_;  // null once out of date
  uint64_t jit_revision_ = 0;
  bool needs_tidying_ = false;
  bool paused_ = false;
  std::shared_ptr<const std::string> announcement_;  // the record at which it paused, until it is applied
  uint64_t epoch_ = 1;  // changes with each batch, and with each record that may change a Task
  std::array<RecentTask, kRecentTasks> recent_tasks_;
  absl::flat_hash_map<std::pair<uint64_t, int32_t>, uint64_t> last_counts_;  // by counter and thread
  Losses losses_;
  // As the kernel reported them: for rings, for events, and how many of the first were not samples.
  uint64_t ring_losses_ = 0, lost_samples_ = 0;
  std::optional<uint64_t> lost_other_records_;
};

// Fails, saying how to record one, unless the recording has both CPU and off-CPU time.
Status check_wall_clock(const perfdata::Metadata& metadata);

}  // namespace sonde::replay
