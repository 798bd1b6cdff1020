// The scheduler's events in a recording, whether the kernel's tracepoints gave them or sonde's BPF program.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <variant>

#include "sonde/replay/replay.h"
#include "sonde/tracefs/format.h"

namespace sonde::script {

// Names point into the sample.
struct NamedTask {
  int32_t tid = 0;
  std::string_view name;
  int32_t priority = 0;
  int32_t pid = -1;         // where the event says
  uint64_t turns = 0;       // on a CPU, so far, by the kernel's own account; 0 where the event lacks that
  bool is_observed = true;  // false for one that is in the recording only as the neighbour of another
};

struct SwitchEvent {
  NamedTask previous, next;
  char state = 'R';  // in which `previous` is left, by the kernel's letter
  // Above 0 where switches between other tasks have been left out since this CPU's last: how long the task that came
  // in then kept it, and how long `previous` has had it.
  uint64_t first_ran = 0, previous_ran = 0;
  uint64_t delayed = 0;      // all the delays of `previous` so far, by the kernel's own account
  uint64_t unseen_turn = 0;  // its turn's length, where the kernel withheld the switch that began it
};

struct Waker {
  enum class Kind : uint8_t { kUnknown, kThread, kInterrupt, kSoftInterrupt };

  Kind kind = Kind::kUnknown;
  int32_t tid = 0;  // of an interrupt, the thread that was interrupted
  std::string name;
};

struct WakeupEvent {
  NamedTask task;
  int32_t target_cpu = 0;
  Waker waker;
};

struct RuntimeEvent {
  NamedTask task;
  uint64_t nanos = 0;
};

struct MigrationEvent {
  NamedTask task;
  int32_t from_cpu = 0, to_cpu = 0;
};

class ScheduleDecoder {
 public:
  using Event = std::variant<std::monostate, SwitchEvent, WakeupEvent, RuntimeEvent, MigrationEvent>;

  // None where the recording has no sched_switch.
  static std::optional<ScheduleDecoder> of(replay::Replay& replay);

  Event decode(const replay::Sample& sample) const;
  // Whether the events are those of sonde's program.
  bool is_fed() const { return switch_.previous.pid != nullptr; }
  uint32_t switch_event() const { return switch_.event; }

 private:
  using Field = const tracefs::Field*;  // null where the event lacks it
  struct TaskFields {
    static TaskFields of(const tracefs::EventFormat& format, std::string_view prefix);
    NamedTask read(std::string_view raw) const;

    Field tid = nullptr, name = nullptr, priority = nullptr, pid = nullptr, turns = nullptr;
  };
  struct SwitchFields {
    uint32_t event = 0;
    TaskFields previous, next;
    Field state = nullptr, first_ran = nullptr, previous_ran = nullptr;
    Field delayed = nullptr, unseen_turn = nullptr;
    std::vector<std::pair<uint64_t, char>> letters;  // of the states' bits
  };
  // Of the events that are about one task.
  struct OtherFields {
    TaskFields task;
    Field runtime, from_cpu, to_cpu, target_cpu, waker_flags, waker_tid, waker_name;
  };

  SwitchEvent decode_switch(const replay::Sample& sample) const;
  static WakeupEvent decode_wakeup(const replay::Sample& sample, const OtherFields& fields);

  SwitchFields switch_;
  absl::flat_hash_map<uint32_t, OtherFields> others_;  // by event
};

}  // namespace sonde::script
