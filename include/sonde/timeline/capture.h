// Records kernel events in a tracefs instance of our own, on the boot clock, for both systrace and perfetto.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/timeline/trace.h"
#include "sonde/tracefs/kernel_symbols.h"
#include "sonde/tracefs/ring_reader.h"

namespace sonde::timeline {

// The kernel's events, as "system/name".
class EventCatalog {
 public:
  static Result<EventCatalog> of(const tracefs::Tracefs& tracefs);
  explicit EventCatalog(std::vector<std::string> names) : names_(std::move(names)) {}

  // Takes "system/name", "system:name" or "name", each with wildcards. False where nothing matches.
  bool add_matches(std::string_view pattern, std::vector<std::string>& events) const;
  std::string suggestion(std::string_view pattern) const;

 private:
  std::vector<std::string> names_;
};

struct CaptureOptions {
  static constexpr uint64_t kDefaultBufferKb = 2048;

  std::vector<std::string> events;  // from an EventCatalog; repeats do no harm
  std::vector<int> tids;            // only these and their children; empty for all
  std::string sched_filter;
  uint64_t buffer_kb = kDefaultBufferKb;  // for each CPU
  bool markers = true;                    // take what applications write to the top level's trace_marker
  bool skip_failed_events = false;
};

class Capture {
 public:
  // `ring` tells apart the rings of one CPU, whose pages are each in order by themselves.
  static constexpr uint32_t kRingsPerCpu = 2;
  using PageHandler = std::function<void(uint32_t ring, uint32_t cpu, std::string_view page)>;

  // Leaves everything ready, with tracing off.
  static Result<Capture> open(tracefs::Session& session, CaptureOptions options, const Console& console);

  // For the pages.
  Decoder& add_decoder(Trace& trace);
  // The same, for a reader elsewhere.
  Result<std::string> tracing_data() const;
  const tracefs::KernelSymbols& symbols() const { return symbols_; }
  const std::vector<std::string>& failed_events() const { return failed_events_; }

  Status start();
  std::vector<int> descriptors() const;
  // True where more is waiting.
  Result<bool> read_some(const PageHandler& handle);
  // Adds a marker of our own.
  Status mark(std::string_view text) const { return instance_.add("trace_marker", text); }
  // Turns tracing off, reads the rest, and closes the rings.
  Status stop(const PageHandler& handle);
  // After stop().
  const std::vector<tracefs::CpuStats>& stats() const { return stats_; }
  uint64_t lost() const;

 private:
  Capture(tracefs::Buffer instance, const Console& console) : instance_(std::move(instance)), console_(&console) {}
  Status configure(const CaptureOptions& options);
  Status filter_sched_events(const CaptureOptions& options);
  Status borrow_markers(tracefs::Session& session, uint64_t buffer_kb);
  void give_way();

  tracefs::Buffer instance_;
  const Console* console_;
  std::optional<tracefs::RingReader> rings_, marker_rings_;
  std::vector<tracefs::CpuStats> marker_stats_before_, stats_;
  tracefs::TracingData formats_;
  tracefs::KernelSymbols symbols_ = tracefs::KernelSymbols::of_running_kernel();
  std::vector<std::string> failed_events_;
  bool has_switches_ = false;
};

uint64_t boot_nanos();

}  // namespace sonde::timeline
