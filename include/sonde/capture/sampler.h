// Sampling events and their rings, one ring per CPU for all events. It has no loop and no thread of its own:
// the caller polls descriptors() and calls drain().
#pragma once

#include <map>
#include <optional>
#include <span>

#include "sonde/capture/event_set.h"
#include "sonde/capture/ring.h"
#include "sonde/perfdata/records.h"

namespace sonde::capture {

struct SamplingOptions {
  // For events that set no rate of their own. With neither, tracepoints fire always and the rest at
  // `default_frequency`.
  uint64_t frequency = 0;
  uint64_t period = 0;
  uint64_t default_frequency = 4000;

  CallGraph call_graph = CallGraph::kNone;
  uint32_t stack_bytes = 0;  // 0 for as much as the ring can afford
  uint64_t user_registers = 0;
  uint64_t asked_user_registers = 0, interrupt_registers = 0;  // masks, whatever the call graph
  uint64_t branch_filter = 0;
  uint64_t more_fields = 0;  // of attr.sample_type
  bool only_kernel_frames = false, only_user_frames = false;
  uint16_t max_frames = 0;  // of the kernel's call chain; 0 for its own limit

  uint64_t ring_bytes = 0;          // for each CPU; 0 to choose. Less is taken where this much cannot be locked.
  uint64_t desired_ring_bytes = 0;  // raises the choice, as far as the number of CPUs allows
  bool bursts = false;              // see is_burst()
  bool floods = false;              // see is_flood()
  std::optional<int> clock;
  bool addresses = false;
  bool cpu = false;
  bool raw = false;
  bool identifier = false;
  bool running_times = false;  // in the counts of :S
  bool thread_counts = false;  // a READ record as each thread exits
  bool no_samples = false;
  bool cgroups = false, namespaces = false;
  bool switch_events = false;
  bool delayed = false;  // the caller will call enable() itself, even for a child
  // Follow tasks and maps with an event of their own even where the first could. Its losses are then counted apart.
  bool tracks_apart = false;

  bool copies_stacks() const { return call_graph == CallGraph::kStackCopy || call_graph == CallGraph::kBoth; }
};

// The ring that suits the options, and the stack window that suits a ring.
uint64_t preferred_ring_bytes(const SamplingOptions& options, size_t cpu_count);
uint32_t stack_window(uint64_t ring_bytes);
// The same for copies that take only the room that they fill. `asked` is 0 for no wish.
uint32_t reported_window(uint64_t ring_bytes, uint32_t asked);
// Whether some event fires at every hit, so that there is no telling its rate.
bool is_burst(const std::vector<Event>& events, const SamplingOptions& options);
// Whether stacks are to be copied at nearly every page fault. Any program makes those by the hundred in a millisecond,
// so they get larger rings and a smaller window.
bool is_flood(const std::vector<Event>& events, const SamplingOptions& options);
uint32_t stack_window_in_flood(uint64_t ring_bytes);
// Sets the attributes for sampling, and appends a hidden tracking event where the first event cannot do that job.
void configure_sampling(std::vector<Event>& events, const Target& target, const SamplingOptions& options);

// Whether the kernel can stamp the event's records with that clock. It reads only two clocks in an interrupt that
// cannot be masked, and takes it that any event but a software one may come in such.
bool can_use_clock(const Event& event, int clock);

// Makes `to` ask for the same records about tasks and maps as `from`.
void copy_tracking(const perf_event_attr& from, perf_event_attr& to);

struct Losses {
  uint64_t records = 0;                 // of any sort, for which a ring had no room
  std::optional<uint64_t> not_samples;  // among those, where the kernel tells them apart
  uint64_t skipped = 0;                 // samples that the kernel counted as lost though every ring had room
  uint64_t throttles = 0;
};

class Sampler {
 public:
  static Result<Sampler> open(std::vector<Event> events, const Target& target, SamplingOptions options,
                              const Kernel& kernel = {});

  const EventSet& event_set() const { return set_; }
  const std::vector<Event>& events() const { return set_.events(); }
  std::vector<uint64_t> ids(size_t event) const;
  // The first event's. All events share the fields up to the CPU, and the trailer, so it gives any record's origin.
  const perfdata::SampleLayout& layout() const { return layout_; }
  uint64_t ring_bytes() const { return ring_bytes_; }
  uint32_t stack_bytes() const { return options_.stack_bytes; }
  size_t ring_count() const { return rings_.size(); }
  const Losses& losses() const { return losses_; }

  // A child's events wait for its exec, unless they are `delayed`.
  Status start_tracking() { return set_.enable_tracking(); }
  Status enable();
  Status set_running(bool is_on, std::string_view name);
  // One becomes readable when its ring is a quarter full.
  std::vector<int> descriptors() const;
  // Empties every ring into the sink. The caller ends the round.
  Status drain(RecordSink& sink);
  // Resumes the events that belong to CPUs on those that have come online, and returns them.
  Result<std::vector<int>> follow_hotplug();
  // Disables the events, drains, and adds a record for any loss that the kernel had no room to report.
  Status stop(RecordSink& sink);
  // For records, and losses, that belong to these events but did not come through the rings.
  Status add_records(RecordSink& sink, std::string_view records);
  Status add_loss(RecordSink& sink, uint64_t count);

 private:
  struct Ring {
    UniqueFd owner;
    Mapping memory;
    RingReader reader;
    bool has_unlisted_ids = false;
    std::optional<size_t> stack_counter;  // the index of the one that carries stacks
    uint64_t lost_stacks_seen = 0;
  };

  struct Rings {
    std::map<int, Ring> by_cpu;
    uint64_t bytes;  // of each
  };

  explicit Sampler(EventSet set) : set_(std::move(set)), layout_(set_.events().front().attr) {}
  static Result<Ring> make_ring(const Kernel& kernel, int cpu, uint64_t bytes, std::optional<int> clock);
  static Result<Rings> make_rings(const Kernel& kernel, const std::vector<int>& cpus, uint64_t most_bytes,
                                  std::optional<int> clock);
  Status connect(const Counter& counter);
  bool records_have_ids() const { return layout_.attr().sample_type & PERF_SAMPLE_IDENTIFIER; }
  void share_ids();
  Status resume_on(int cpu);
  void append_loss(std::string& out, perfdata::LossKind kind, uint64_t count) const;
  Status classify_losses(RecordSink& sink);
  Result<std::string> without_lost_stacks(Ring& ring, std::string_view records);
  Status pass_on(Ring& ring, std::string_view records, RecordSink& sink);
  void tally(std::string_view records);
  std::string with_known_ids(std::string_view records) const;

  EventSet set_;
  SamplingOptions options_;
  perfdata::SampleLayout layout_;
  uint64_t ring_bytes_ = 0;
  std::map<int, Ring> rings_;                // by CPU
  std::map<int, uint64_t> cpu_generations_;  // changes each time that a CPU comes online
  std::map<uint64_t, uint64_t> known_ids_;   // for counters whose own ids the recording does not list
  Losses losses_;
  uint64_t ring_losses_reported_ = 0;
  uint64_t latest_time_ = 0;
  bool enabled_ = false;
};

}  // namespace sonde::capture
