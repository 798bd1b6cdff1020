// The one way to open events: a descriptor for each event, thread and CPU, with fallbacks and explained refusals.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/notice.h"
#include "sonde/capture/event.h"
#include "sonde/capture/kernel.h"
#include "sonde/capture/target.h"

namespace sonde::capture {

struct Reading {
  uint64_t value = 0;
  uint64_t enabled = 0;  // nanoseconds
  uint64_t running = 0;  // less than `enabled` where the counter had to share the hardware
  uint64_t lost = 0;
};

struct Counter {
  UniqueFd fd;  // closed once its CPU has gone and come back
  size_t event;
  int cpu;  // -1 for any
  uint64_t id;
  int tid;  // -1 for all
};

// Whether this machine can count the event for this process.
bool is_supported(const Event& event, const Kernel& kernel = {});
// Why the kernel refused the event with errno `code`, and what would fix it.
Error explain_refusal(int code, const Event& event, const Target& target, const Kernel& kernel);

class EventSet {
 public:
  struct LostCounts {
    uint64_t all = 0;
    uint64_t by_tracking = 0;  // of those: records of tasks and maps, where an event follows only these
  };
  enum class Purpose {
    kCount,   // an event that the machine lacks is left without counters
    kSample,  // a task has a counter on each CPU, as rings need
  };

  // Events start disabled. With `start_on_exec`, those of a child start when it execs; tracking events always do.
  static Result<EventSet> open(std::vector<Event> events, const Target& target, Purpose purpose, bool start_on_exec,
                               Kernel kernel = {});

  // As opened: a fallback may have changed names and attributes.
  const std::vector<Event>& events() const { return events_; }
  const std::vector<Counter>& counters() const { return counters_; }
  const Target& target() const { return target_; }
  const Kernel& kernel() const { return kernel_; }
  const std::vector<Thread>& threads() const { return threads_; }
  bool fell_back_to_user_space() const { return fell_back_; }
  // What else was given up, where the user would notice.
  const std::vector<Notice>& concessions() const { return concessions_; }
  // Threads that began while we attached, and may not have inherited the events.
  size_t threads_in_doubt() const { return threads_in_doubt_; }

  // The *_tracking events are apart, so that a delayed recording still learns of every task and map.
  Status enable_tracking();
  Status enable();
  Status disable();
  // For --control: all but the tracking events, or only those of a name. Fails where none has it.
  Status set_running(bool is_on, std::string_view name = "");
  Result<Reading> read(const Counter& counter) const;
  // How many records the kernel has found no room for.
  Result<LostCounts> read_lost() const;

  // Adds disabled counters for a CPU that has come online, and closes its own earlier ones: the kernel does not revive
  // them. It adds none while the CPU is still on its way up.
  Status add_cpu(int cpu);
  Status enable(const Counter& counter) const;

 private:
  Status enable_where(const std::function<bool(const Event&)>& is_wanted) const;
  Status disable_where(const std::function<bool(const Event&)>& is_wanted) const;
  Status add_lost(const Counter& counter, LostCounts& sum) const;
  EventSet() = default;
  Status open_all();
  Status open_threads(const std::vector<int>& cpus);
  void anchor(int tid);
  Status open_thread(int tid, const std::vector<int>& cpus);
  Status open_place(int tid, int cpu);
  bool belongs(const Event& event, int tid, int cpu) const;
  Result<UniqueFd> open_one(size_t index, int tid, int cpu, int group);
  void note_concessions(const Event& event, const perf_event_attr& wanted);
  bool split_weak_group(size_t member);
  bool is_opened_by_cpu() const;

  std::vector<Event> events_;
  Target target_;
  Kernel kernel_;
  Purpose purpose_ = Purpose::kCount;
  std::vector<Thread> threads_;
  std::vector<UniqueFd> cgroups_;  // by event
  std::vector<bool> settled_;      // by event: opened once, so its attributes can change no more
  std::vector<Counter> counters_;
  bool needs_anchors_ = false;  // counters are enabled while their threads run, and may be making others
  std::vector<UniqueFd> anchors_;
  std::vector<Notice> concessions_;
  bool fell_back_ = false;
  size_t threads_in_doubt_ = 0;
  LostCounts lost_by_closed_counters_;
};

}  // namespace sonde::capture
