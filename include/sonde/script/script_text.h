// Samples as the text of `perf script`, line for line.
#pragma once

#include <vector>

#include "sonde/base/output.h"
#include "sonde/replay/recording.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/script/script_fields.h"

namespace sonde::script {

struct ScriptStyle {
  ScriptFields fields;
  bool nanoseconds = false;
  bool relative_time = false, delta_time = false;
  bool hide_stacks = false;
  bool inlined = false;
  bool full_source_path = false;
  bool show_tasks = false, show_maps = false, show_switches = false, show_lost = false;
  bool show_cgroups = false, show_namespaces = false, show_programs = false;
  std::vector<std::string> last_frames;  // a stack stops after any of these functions
};

struct Printed {
  uint64_t samples = 0;
  std::vector<replay::UnnamedCode> unnamed_code;  // by sampled address alone, not by stack
};

// Formats on every core, and prints in order. It stops early once the output has failed.
Result<Printed> print_samples(replay::Recording& recording, const ScriptStyle& style, Output& out,
                              bool show_progress = false);

}  // namespace sonde::script
