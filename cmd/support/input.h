// The options and messages of every command that reads a recording.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sonde/base/console.h"
#include "sonde/base/json.h"
#include "sonde/base/options.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/recording.h"

namespace sonde::cmd {

struct InputOptions {
  InputOptions();

  void declare_path(OptionTable& options);     // -i, -f
  void declare_symbols(OptionTable& options);  // --symfs, --kallsyms, --vmlinux, --elf, --debuginfod, --inline...
  // --comms, --dsos, --symbols, --pid, --tid, --cpu, --time. `letters` says which of -c, -d, -S and -C they get.
  void declare_filters(OptionTable& options, std::string_view letters = "cdSC");
  void declare_wall(OptionTable& options);  // --wall

  // -i, else standard input where that is a pipe that brings data, else perf.data.
  std::string chosen_path() const;
  Result<std::unique_ptr<replay::Recording>> open() const;
  Result<std::unique_ptr<replay::Recording>> open(const std::string& file) const;
  // Replays all of it into a finished profile, with inlined frames where --inline or the recording says so.
  Result<std::unique_ptr<profile::Profile>> load(replay::Recording& recording, profile::ProfileOptions options) const;
  bool wants_inlined(replay::Recording& recording) const;

  std::string path;
  std::string time_ranges;
  std::optional<bool> inlined;
  replay::ReplayOptions replay;
};

// Fails where the two paths are one file.
Status refuse_to_overwrite(const std::string& input, const std::string& output);
// The path, once it has opened as an ELF file.
Result<std::string> existing_elf(std::string_view text);

// Damage, lost samples, cut stacks and, given a profile, missing symbols: all that makes a result less than whole.
std::vector<perfdata::Notice> shortcomings(replay::Recording& recording, const profile::Profile* profile);
// The same for a live replay, which has no file to be damaged.
std::vector<perfdata::Notice> shortcomings(replay::Replay& replay, uint64_t samples, const profile::Profile* profile);
perfdata::Notice unnamed_code_notice(const profile::UnnamedCode& code, uint64_t samples);
void print_notices(const Console& console, const std::vector<perfdata::Notice>& notices);
// The same facts as fields of an open object.
void write_shortcomings_json(replay::Recording& recording, const profile::Profile& profile,
                             const std::vector<perfdata::Notice>& notices, JsonWriter& json);
// For a replay that gave no sample. That is an error only where the file is damaged.
Result<int> explain_no_samples(replay::Recording& recording, const Console& console);

}  // namespace sonde::cmd
