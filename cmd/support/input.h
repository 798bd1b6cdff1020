// The options and messages of every command that reads a recording.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sonde/base/console.h"
#include "sonde/base/options.h"
#include "sonde/profile/counting.h"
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
  Result<std::unique_ptr<replay::Recording>> open(Input input) const;
  // Replays all of it into a profile, with inlined frames where --inline or the recording says so.
  Result<profile::Profile> load(replay::Recording& recording, profile::ProfileOptions options,
                                std::string name = "") const;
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

}  // namespace sonde::cmd
