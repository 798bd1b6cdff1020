// Kernel events in time order, whether they came as binary pages, as perf samples or as text. Every importer adds to a
// Trace and every writer reads one.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/replay/filter.h"
#include "sonde/tracefs/page.h"
#include "sonde/tracefs/tracing_data.h"

namespace sonde::timeline {

// A write to trace_marker, and the mark left where the kernel dropped events.
constexpr std::string_view kMarkerEvent = "tracing_mark_write", kLossEvent = "<lost>";

// The fields that every reader of sched_switch wants, found once.
struct SwitchFields {
  const tracefs::Field *prev_name, *prev_tid, *prev_priority, *prev_state, *next_name, *next_tid, *next_priority;
};

struct EventType {
  enum class Kind : uint8_t { kOther, kLoss, kSwitch, kMarker };

  std::string name;
  Kind kind = Kind::kOther;
  const tracefs::EventFormat* format = nullptr;  // null where the payload is text
  const tracefs::PrintContext* context = nullptr;
  SwitchFields switch_fields{};  // for a kSwitch that has a format
};

struct Event {
  uint64_t time = 0;
  uint32_t cpu = 0;
  int32_t tid = 0;
  const EventType* type = nullptr;
  std::string_view payload;  // the binary record, or the text after the event's name
  std::string_view task;     // the task's name
  std::string_view flags;    // text only: the flags column
  uint64_t lost = 0;         // kLoss: how many, or 0 if unknown
};

struct Task {
  std::string name;
  int32_t tgid = 0;       // 0 where unknown
  bool switched = false;  // a sched_switch has mentioned it
  bool named_by_switch = false;
};

// What one recording knows about its kernel.
class Decoder {
 public:
  Decoder(tracefs::TracingData data, tracefs::SymbolLookup symbols);
  Decoder(const Decoder&) = delete;

  tracefs::TracingData& data() { return data_; }
  // Null for an id that has no format.
  const EventType* type(uint32_t id) { return id < by_id_.size() && by_id_[id] ? by_id_[id].get() : add_type(id); }
  const EventType* loss_type() const { return &loss_; }

 private:
  const EventType* add_type(uint32_t id);

  tracefs::TracingData data_;
  tracefs::PrintContext context_;
  std::vector<std::unique_ptr<EventType>> by_id_;
  EventType loss_;
};

// The events of one page, a loss before it included.
class PageEvents {
 public:
  PageEvents() = default;
  PageEvents(Decoder& decoder, uint32_t cpu, std::string_view page);

  bool next(Event& event);
  // Events without a format, and one for a damaged page.
  uint64_t skipped() const { return unknown_ + page_.damaged(); }

 private:
  Decoder* decoder_ = nullptr;
  tracefs::PageDecoder page_;
  uint32_t cpu_ = 0;
  bool loss_pending_ = false;
  uint64_t unknown_ = 0;
};

class StackSamples;

class Trace {
 public:
  using Visit = std::function<void(const Event&)>;

  // One CPU's pages from one buffer, in order.
  struct Ring {
    Decoder* decoder;
    uint32_t cpu;
    std::vector<std::string_view> pages;
    // From the ring's clock to nanoseconds: (time * multiplier >> shift) + offset.
    uint32_t multiplier = 1, shift = 0;
    int64_t offset = 0;
  };
  struct Totals {
    uint64_t events = 0, first_time = 0, last_time = 0;
    uint64_t lost = 0, gaps = 0;  // a gap may be of unknown size
    uint64_t undecodable = 0;
  };

  std::vector<Ring> rings;
  std::vector<Event> events;  // in any order
  std::vector<Notice> warnings;
  std::string kernel_release;     // "" where unknown
  bool nine_decimals = false;     // whether text should show nanoseconds
  bool partial_schedule = false;  // a filter chose among the switches
  uint64_t lost_elsewhere = 0;    // known to be lost, without a place in time
  // Tells what is known of a task that the trace does not describe.
  std::function<Task(int32_t tid)> find_task;
  std::function<bool(const Event&)> filter;
  std::vector<replay::TimeRange> windows;  // the times to keep, in order and apart; empty for all
  const StackSamples* samples = nullptr;

  Decoder& add_decoder(tracefs::TracingData data, tracefs::SymbolLookup symbols);
  const EventType* text_type(std::string_view name);
  bool has_text() const { return !text_types_.empty(); }
  // Keeps what events point into.
  std::string_view keep(std::string bytes) { return kept_.emplace_back(std::move(bytes)); }
  void keep(std::shared_ptr<const void> owner) { owners_.push_back(std::move(owner)); }
  Task& task(int32_t tid);

  // Visits the events in time order, with their tasks' names filled in.
  // Those outside the windows are not counted, and go to `outside`, for what they tell of the state within.
  const Totals& for_each(const Visit& visit, const Visit& outside = {});
  // Of the last for_each().
  const Totals& totals() const { return totals_; }

 private:
  void name_tasks(Event& event);
  bool is_in_a_window(uint64_t time) const;

  std::deque<Decoder> decoders_;
  absl::flat_hash_map<std::string, std::unique_ptr<EventType>> text_types_;
  absl::flat_hash_map<int32_t, std::unique_ptr<Task>> tasks_;
  std::deque<std::string> kept_;
  std::vector<std::shared_ptr<const void>> owners_;
  Totals totals_;
};

}  // namespace sonde::timeline
