// What to record, and where to store it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/base/text.h"
#include "sonde/bpf/tracer.h"
#include "sonde/capture/choice.h"
#include "sonde/capture/description.h"
#include "sonde/capture/sampler.h"

namespace sonde::record {

enum class Stacks {
  kNone,
  kAuto,           // unwound while recording: the sink sees ordinary call chains
  kFramePointers,  // walked by the kernel
  kDwarf,          // copied, and passed on as they are
  kBranchStack,    // kept by the CPU
};

// Who unwinds for Stacks::kAuto.
enum class Unwinder {
  kAuto,    // the kernel, where it can
  kKernel,  // a BPF program, which copies the stack only where it lacks a rule
  kCopy,    // the recorder, from a copy of each stack
};

// Events that a BPF program fills, in place of the default event.
struct EventFeed {
  bpf::Program program;
  // Changes what the recording says about them. They are its first events.
  void (*describe)(perfdata::Metadata& metadata, capture::TracingData& tracing);
};

// What to say of the things that were there before the recording.
struct Synthesis {
  bool tasks = true, maps = true, cgroups = true;
};

struct RecorderOptions {
  capture::EventChoice events;  // with no request: cycles, else cpu-clock
  capture::TargetChoice target;
  capture::SamplingOptions sampling;  // the recorder sets call_graph, user_registers, delayed and bursts
  Stacks stacks = Stacks::kNone;
  std::string usual_call_graph = "auto";  // what -g stands for
  uint32_t usual_dwarf_window = 8192;     // as in perf
  Unwinder unwinder = Unwinder::kAuto;
  std::optional<EventFeed> feed;
  bool strict_frequency = false;  // fail, and do not lower it, where it is above the kernel's limit
  bool off_cpu = false;
  bool keeps_wakers = false;       // with off_cpu: the stack of whoever ends each sleep
  bool keeps_environment = false;  // the command gets no variables that have runtimes list their functions
  // Where the events cannot have sampling.clock, they get the monotonic one, and the caller converts.
  bool may_change_clock = false;
  Synthesis synthesis;
  std::string control;           // see ControlChannel
  bool starts_disabled = false;  // until that says otherwise
  int realtime_priority = 0;
  uint64_t delay_nanos = 0;
  uint64_t duration_nanos = 0;  // 0 for no limit

  // For the recording's header.
  std::string version;  // sonde's
  std::vector<std::string> command_line;

  // The longest time between two passes over the rings. A file must be looked at soon after it is mapped, before it is
  // rebuilt, and a kill must lose less than a second although ordering holds records back for two rounds.
  uint64_t round_nanos = kNanosPerSecond / 10;
  // What may wait for a sink that has fallen behind. RecordQueue says how it is shared out.
  size_t queue_bytes = size_t{256} << 20;
  capture::Kernel kernel;
  capture::EventSources sources = capture::host_event_sources();
};

struct FileOptions {
  struct Switching {
    bool on_signal = false;
    uint64_t bytes = 0;
    uint64_t nanos = 0;
    bool enabled() const { return on_signal || bytes || nanos; }
  };

  std::string path = "perf.data";  // "-" for standard output
  bool is_named = false;           // by the user
  int compression_level = 0;
  uint64_t max_bytes = 0;
  Switching switching;
  size_t max_files = 0;
  bool overwrite = false;
  bool timestamp_name = false;
  bool no_build_ids = false;
  bool no_build_id_cache = false;
  bool all_build_ids = false;  // of objects without samples too
  bool unbuffered = false;

  bool makes_many_files() const { return switching.enabled() || overwrite; }
  bool has_timestamped_names() const { return switching.enabled() || timestamp_name; }
  Status check() const;
};

// The values of perf's options.
Result<uint64_t> parse_positive(std::string_view text);
Result<uint64_t> parse_frequency(std::string_view text);  // "max" too
Result<uint64_t> parse_ring_size(std::string_view text);  // a bare number is of pages
Result<uint64_t> parse_time_limit(std::string_view text);
Result<int> parse_clock(std::string_view text);
Status parse_call_graph(std::string_view text, RecorderOptions& options);
Result<Synthesis> parse_synthesis(std::string_view text);
Result<Unwinder> parse_unwinder(std::string_view text);
Status parse_switching(std::string_view text, FileOptions::Switching& switching);
Result<int> parse_compression_level(std::string_view text);

// Makes the options trace reads and writes of files. Call it once the rest is settled, as the way depends on that.
Status trace_file_io(RecorderOptions& options, bool has_command, bool all_files);

}  // namespace sonde::record
