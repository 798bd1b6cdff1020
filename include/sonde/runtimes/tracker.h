// Follows which processes run which runtimes.
//
// It takes records as they leave the rings, a round before their samples are unwound, since a new process has to be
// looked at while it is there. So it keeps each process's recent programs, with the times at which they ran.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "sonde/runtimes/runtime.h"
#include "sonde/symbols/object_store.h"

namespace sonde::runtimes {

// The runtimes of a process, from an exec or a fork until the next.
struct Program {
  std::mutex mutex;
  std::vector<std::pair<const Runtime*, std::unique_ptr<Process>>> processes;
};

// The naming of one sample. It has the program to itself for as long as it needs.
class StackNamer {
 public:
  explicit StackNamer(Program& program);

  // For the unwinder. Null where no runtime has frames that it must step through.
  unwind::RuntimeStepper* stepper() const { return stepper_; }
  void name(const Stack& stack, Edits& edits);

 private:
  Program& program_;
  std::unique_lock<std::mutex> lock_;
  unwind::RuntimeStepper* stepper_ = nullptr;
};

struct TrackerOptions {
  bool has_stacks = false;
  bpf::PythonTable* kernel = nullptr;
  int32_t command = -1;  // the process that sonde started
  bool sees_only_command = false;
  Environment environment;  // what was set for it
};

// Any thread may call it.
class Tracker {
 public:
  Tracker(const std::vector<perfdata::Event>& events, TrackerOptions options);

  void observe(std::string_view records);
  // Acts on what has been observed, in order of time.
  void end_round();

  bool is_idle() const { return is_idle_; }
  // Null where the process had no runtime then.
  std::shared_ptr<Program> program_at(int32_t pid, uint64_t time);
  // Stack::seen for a thread that is asleep.
  std::string read_sleeper(int32_t pid, uint64_t stack_pointer);
  // The records of the functions that have been named since the last call.
  std::string take_functions();

  // The longest that a round should take.
  uint64_t patience_nanos() const;
  std::vector<Notice> notices() const { return host_.advice.notices(); }

 private:
  struct Life {
    uint64_t from;
    uint64_t until = UINT64_MAX;
    std::shared_ptr<Program> program;
    bool is_over = false;  // at the last sweep
  };
  struct History {
    std::vector<Life> lives;
    bool has_exited = false;
    unsigned sweeps_absent = 0;
  };
  struct Recognised {
    std::weak_ptr<symbols::Object> file;
    std::vector<std::pair<const Runtime*, Runtime::Attach>> runtimes;
  };

  void apply(perfdata::Record record, uint64_t time);
  void apply_map(const perfdata::MapRecord& map, uint64_t time);
  void apply_fork(const perfdata::TaskRecord& task, uint64_t time);
  void end_program(int32_t pid, uint64_t time);
  Program& begin_program(int32_t pid, uint64_t time);
  Life* life_at(int32_t pid, uint64_t time);
  const Recognised& recognise(symbols::Object& file);
  void sweep();

  const perfdata::Metadata metadata_;
  const perfdata::SampleLayout layout_;
  const bool sees_only_command_;
  Host host_;
  std::atomic<bool> is_idle_ = true;
  std::atomic<bool> hurries_ = false;

  std::mutex mutex_;  // guards the rest, and is taken before a program's
  std::vector<std::unique_ptr<Runtime>> runtimes_;
  symbols::ObjectStore files_;
  absl::flat_hash_map<uint64_t, Recognised> recognised_;   // by the file's serial
  std::vector<std::pair<uint64_t, std::string>> waiting_;  // records and their times
  absl::flat_hash_map<int32_t, History> histories_;
  absl::flat_hash_set<int32_t> of_command_;
  uint64_t swept_at_;
  unsigned rounds_since_sweep_ = 0;
};

}  // namespace sonde::runtimes
