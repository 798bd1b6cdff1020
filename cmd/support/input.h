// The options and messages of every command that reads a recording.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sonde/agent/reading.h"
#include "sonde/base/console.h"
#include "sonde/base/options.h"
#include "sonde/profile/counting.h"
#include "sonde/replay/recording.h"
#include "support/input_choice.h"

namespace sonde::cmd {

struct DumpStyle {
  bool is_sorted = true, has_counts = true;
};

struct InputOptions {
  InputOptions();

  // -i and -f.
  void declare_path(OptionTable& options, std::string_view what = "the recording or bundle to read");
  void declare_symbols(OptionTable& options);  // --symfs, --kallsyms, --vmlinux, --elf, --debuginfod, --inline...
  void declare_runtime_frames(OptionTable& options);  // --hide-interpreter, --native-only
  // --comms, --dsos, --symbols, --pid, --tid, --cpu, --time. `letters` says which of -c, -d, -S and -C they get.
  void declare_filters(OptionTable& options, std::string_view letters = "cdSC");
  void declare_wall(OptionTable& options);       // --wall
  void declare_selection(OptionTable& options);  // --since, --until, --label and its short forms

  void declare_switches(OptionTable& options);  // --switch-on, --switch-off

  // perf's -D.
  Status dump(const std::vector<std::string>& files, DumpStyle style, Console& console) const;
  bool has_filters() const { return replay.filter.selects_any() || !time_ranges.empty() || selection.selects_any(); }
  // For any input but the agent's files and other pprof profiles.
  Status refuse_selection(const std::string& name) const;
  bool names_symbol_files() const;

  // The one input that is chosen.
  Result<std::unique_ptr<replay::Recording>> open(const Console& console) const;
  Result<std::unique_ptr<replay::Recording>> open(const std::string& file) const;
  Result<std::unique_ptr<replay::Recording>> open(Input input) const;
  // Replays all of it into a profile, with inlined frames where --inline or the recording says so.
  Result<profile::Profile> load(replay::Recording& recording, profile::ProfileOptions options,
                                std::string name = "") const;
  bool wants_inlined(replay::Recording& recording) const;

  std::vector<std::string> paths;  // of -i
  std::string time_ranges;
  agent::Selection selection;
  std::optional<bool> inlined;
  replay::ReplayOptions replay;
};

// --since, --until and --label, with `prefix` before each name and `whose` after each help.
void declare_selection(OptionTable& options, agent::Selection& selection, std::string_view prefix,
                       std::string_view whose);
void declare_colour(OptionTable& options, std::optional<bool>& colour);
void declare_needless_for_reading(OptionTable& options);
// Warns where filters let no sample through to the replay's consumer.
void explain_empty_replay(const replay::Replay& replay, const Console& console);
// Fails where the two paths are one file.
Status refuse_to_overwrite(const std::string& input, const std::string& output);
// The path, once it has opened as an ELF file.
Result<std::string> existing_elf(std::string_view text);

}  // namespace sonde::cmd
