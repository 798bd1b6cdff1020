// Reads recordings and the texts that stand for them into one profile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sonde/import/script_profile.h"
#include "sonde/profile/profile.h"
#include "support/input.h"

namespace sonde::cmd {

struct ProfileLoader {
  // Each takes those before it too.
  enum class Takes { kRecordings, kScriptText, kFoldedText };

  // Merges the files, a source each, except that the agent's and other pprof profiles are one. What is missing from
  // them is in the profile's notices.
  Result<profile::Profile> load(const std::vector<std::string>& files) const;

  const InputOptions& options;
  Takes takes = Takes::kRecordings;
  // What to keep of an input. Text has no replay.
  std::function<profile::ProfileOptions(replay::Replay*)> keep;
  // Tables need their events' numbers and their empty stacks as they are. Graphs need neither.
  bool for_graphs = false;
  // Folded text with two counts gives two sources, if it is the only input.
  bool compares = false;
  bool unites_core_types = false;
  // Where it is set, each of those too is a source, with the selection that this gives for its index.
  std::function<agent::Selection(size_t file)> selection_of;
  // Each is told of an input that has been read.
  std::function<void(std::unique_ptr<replay::Recording>)> on_recording;
  std::function<void(const importers::ScriptProfile&)> on_script;
  std::function<void(const importers::PprofProfile&)> on_profiles;
  // Is told of each input, other than folded text, whose samples have no stacks.
  std::function<void(const std::string& path)> on_stackless;
};

// Whether any of these names of events is that of one type of core, which is then to stay apart.
bool names_core_type(const std::vector<std::string>& events);

}  // namespace sonde::cmd
