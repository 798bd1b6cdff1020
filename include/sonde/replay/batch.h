// A stretch of a recording in time order, with the history that it needs. Nothing in it changes once it is made, and
// it refers to nothing that does, so any thread can read it while later ones are being made.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sonde/perfdata/records.h"
#include "sonde/replay/address_space.h"
#include "sonde/replay/cgroup_names.h"
#include "sonde/replay/machine.h"
#include "sonde/replay/runtime_frames.h"
#include "sonde/tracefs/format.h"

namespace sonde::replay {

// A thread as it was at one moment.
struct Task {
  int32_t pid, tid;
  CommId comm;
  bool named;
  std::string_view name;  // Machine::comm(comm)
  AddressSpace user, kernel;
};

struct EventFacts {
  perfdata::SampleLayout layout;
  std::string name;
  bool has_stacks = false;
  bool off_cpu = false;                          // its samples say why the thread waited
  uint64_t nanos_per_sample = 0;                 // for the wall clock: 0 drops the event, 1 keeps its period
  const tracefs::EventFormat* format = nullptr;  // of a tracepoint, unless the recording has lost it
};

// What the recording had said of itself by some point. A pipe can say more later.
struct Setting {
  std::vector<EventFacts> events;
  const tracefs::KernelStrings* kernel_strings = nullptr;
  std::shared_ptr<symbols::Object> unknown;  // has the addresses outside all mappings
  std::shared_ptr<symbols::Object> sleeping, waiting_for_cpu;
  std::shared_ptr<const RuntimeFunctions> runtime_functions;  // it only grows
  std::shared_ptr<const CgroupNames> cgroups;                 // likewise
  std::vector<std::string> register_names;                    // by bit
  uint64_t jit_revision = 0;                                  // changes when a JIT's names have grown
};

struct Batch {
  struct Item {
    perfdata::Record record;
    uint32_t task, event;
  };
  // A sample that reads a group stands for a sample of each member, weighted by how far its counter has moved.
  struct Reading {
    uint32_t item, event;
    uint64_t period;
  };

  void clear();

  std::vector<Item> items;
  std::vector<Reading> readings;  // in the order of their items
  std::vector<Task> tasks;
  std::shared_ptr<const Setting> setting;
  std::vector<std::shared_ptr<const void>> owners;  // of records up to its last, so batches must go in order
  uint64_t bytes = 0;                               // of all the records that went into making it
};

struct Sample : perfdata::Sample {
  uint32_t event = 0;           // an index into Metadata::events
  uint32_t recorded_event = 0;  // whose record it is; `event` may be a member of its group, or the wall clock
  perfdata::Record record{};
  const Task* thread = nullptr;
  perfdata::Words edits;  // see perfdata/runtime_frames.h
};

}  // namespace sonde::replay
