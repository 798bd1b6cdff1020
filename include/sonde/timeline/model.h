// What a trace means over time: who ran, what each thread waited for, and the spans and counters around that.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sonde/timeline/trace.h"

namespace sonde::timeline {

// Id 0 is the empty string.
class StringTable {
 public:
  StringTable() { intern(""); }
  uint32_t intern(std::string_view text);
  const std::deque<std::string>& strings() const { return strings_; }

 private:
  std::deque<std::string> strings_;
  absl::flat_hash_map<std::string_view, uint32_t> ids_;
};

struct Slice {
  uint64_t start = 0, end = 0;
  uint32_t name = 0;    // in Timeline::names
  uint32_t detail = 0;  // in Timeline::details; of a sample, its stack's node
  uint32_t link = 0;    // on a CPU's track the thread; on any other the CPU
};

// Slices in order, none overlapping.
using Lane = std::vector<Slice>;

struct Track {
  enum class Kind : uint8_t { kCpu, kState, kSpans, kCalls, kInstants, kCounter, kSamples };
  enum class Owner : uint8_t { kCpu, kDisk, kSystem, kProcess, kThread };

  Owner owner;
  int64_t id;  // the CPU, device, process or thread
  Kind kind;
  std::string name;
  std::vector<Lane> lanes;
  std::vector<std::pair<uint64_t, double>> points;  // for a counter
  std::vector<uint64_t> periods;                    // for samples, beside their one lane
};

struct Wakeup {
  // Of those that are not a thread's, `waker` is only the one that was interrupted. Without sched_waking, an interrupt
  // may be another CPU's request. viewer/panel.js has these in the same order.
  enum class Cause : uint8_t { kThread, kInterrupt, kSoftInterrupt, kInterruptOrOtherCpu };
  uint64_t time, run_time;
  int32_t waker, wakee;
  uint32_t waker_cpu, run_cpu;
  Cause cause;
};

struct Gap {
  uint64_t start, end, lost;
  uint32_t cpu;
};

struct Timeline {
  StringTable names, details;
  std::deque<Track> tracks;
  std::vector<Wakeup> wakeups;  // by run_time
  std::vector<Gap> gaps;
  std::vector<Gap> unknown;  // where nothing was lost, and yet nothing says who had the CPU
  replay::TimeRange extent{0, 0};

  // Adds it if it is new.
  Track& track(Track::Owner owner, int64_t id, Track::Kind kind, std::string_view name = "");

 private:
  absl::flat_hash_map<std::tuple<Track::Owner, int64_t, Track::Kind, uint32_t>, Track*> index_;
};

// Keeps only what lies in the windows, which are in order and apart. What is between them becomes unknown.
void crop(Timeline& timeline, const std::vector<replay::TimeRange>& windows);

// Takes events in time order, those outside the trace's windows too.
class TimelineBuilder {
 public:
  explicit TimelineBuilder(Trace& trace);
  ~TimelineBuilder();

  void add(const Event& event);
  Timeline finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The markers by which `sonde systrace -l` records a CPU's load: "C|0|CPU 3 load|42".
std::string cpu_load_marker(uint32_t cpu, unsigned percent);

}  // namespace sonde::timeline
