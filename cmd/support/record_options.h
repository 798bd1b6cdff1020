// record's options, which the commands that record on their own share.
#pragma once

#include <optional>
#include <string>

#include "sonde/capture/sampler.h"
#include "support/event_options.h"

namespace sonde::cmd {

enum class Stacks { kNone, kAuto, kFramePointers, kDwarf };

// What to capture, wherever it then goes.
struct CaptureOptions {
  EventOptions events;
  TargetOptions target;
  capture::SamplingOptions sampling;  // the session sets its call_graph from `stacks`
  Stacks stacks = Stacks::kNone;
  bool strict_frequency = false;
  bool off_cpu = false;
  uint64_t delay_nanos = 0;
  uint64_t duration_nanos = 0;  // 0 for no limit

  // All of the below, with -D, -d, -k, --duration, --off-cpu and the like.
  void declare(OptionTable& options);
  // Only -F, -c, -g, --call-graph and -m.
  void declare_sampling(OptionTable& options);
};

// Where and how to store it.
struct FileOptions {
  struct Switching {
    bool on_signal = false;
    uint64_t bytes = 0;
    uint64_t nanos = 0;
    bool enabled() const { return on_signal || bytes || nanos; }
  };

  std::string path = "perf.data";
  int compression_level = 0;
  uint64_t max_bytes = 0;
  Switching switching;
  size_t max_files = 0;
  bool overwrite = false;
  bool timestamp_name = false;
  bool no_build_ids = false;
  bool no_build_id_cache = false;

  void declare(OptionTable& options);
  Status check() const;
};

struct RecordOptions {
  CaptureOptions capture;
  FileOptions file;

  void declare(OptionTable& options);
};

}  // namespace sonde::cmd
