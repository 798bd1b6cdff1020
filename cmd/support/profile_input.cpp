#include "support/profile_input.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "sonde/base/input.h"
#include "sonde/base/replaced_file.h"
#include "sonde/base/text.h"
#include "sonde/profile/filter_check.h"
#include "sonde/replay/shortcomings.h"
#include "support/profile_loader.h"

namespace sonde::cmd {
namespace {

ProfileLoader graph_loader(const ProfileInput& input, const profile::ProfileOptions& keep) {
  return {.options = input.options,
          .takes = ProfileLoader::Takes::kFoldedText,
          .keep = [keep](replay::Replay*) { return keep; },
          .for_graphs = true,
          .compares = input.compares,
          .unites_core_types = !names_core_type(input.events)};
}

Result<profile::Profile> checked_profile(profile::Profile profile, const InputOptions& options,
                                         const std::vector<std::string>& names, const Console& console) {
  for (Notice& notice : profile::unmatched_filters(profile, options.replay.filter, false))
    profile.notices().push_back(std::move(notice));
  replay::print_notices(console, profile.notices());
  if (!profile.buckets().empty()) return profile;
  if (options.has_filters()) return fail("no samples pass the filters").with_hint("'sonde report' shows what there is");
  return fail("there are no samples in {}", join(names, ", ")).with_hint("record for longer, or at a higher rate (-F)");
}

}  // namespace

void ProfileInput::declare(OptionTable& table) {
  table.list({'i', "input", "FILE",
              "a recording, a folder, a pprof profile, perf script text or folded stacks; may be repeated"},
             options.paths);
  options.declare_symbols(table);
  options.declare_runtime_frames(table);
  options.declare_filters(table);
  options.declare_wall(table);
  options.declare_selection(table);
}

Result<profile::Profile> ProfileInput::load(const std::vector<std::string>& files, const profile::ProfileOptions& keep,
                                            const Console& console) const {
  return checked_profile(SONDE_TRY(graph_loader(*this, keep).load(files)), options, files, console);
}

Result<ProfileInput::Runs> ProfileInput::load_runs(const std::vector<std::string>& runs, size_t old_runs,
                                                   const agent::Selection& old_selection,
                                                   const profile::ProfileOptions& keep, const Console& console) const {
  std::vector<std::string> files;
  std::vector<uint32_t> run_of_file;
  for (uint32_t run = 0; run < runs.size(); ++run)
    for (std::string& file : SONDE_TRY(chosen_inputs({runs[run]}, console))) {
      files.push_back(std::move(file));
      run_of_file.push_back(run);
    }
  std::set<std::string> stackless;
  ProfileLoader loader = graph_loader(*this, keep);
  loader.on_stackless = [&](const std::string& path) { stackless.insert(path); };
  loader.selection_of = [&](size_t file) { return run_of_file[file] < old_runs ? old_selection : options.selection; };
  profile::Profile profile = SONDE_TRY(loader.load(files));
  if (profile.sources().size() == 1)
    return fail("only some lines of {} have two counts", runs[0]).with_hint("name a second file to compare it with");
  if (files.size() > runs.size()) profile.unite_sources(run_of_file, runs);
  std::vector<bool> has_stacks(profile.sources().size(), true);
  for (size_t file = 0; file < files.size(); ++file)
    if (stackless.contains(files[file])) has_stacks[run_of_file[file]] = false;
  profile = SONDE_TRY(checked_profile(std::move(profile), options, runs, console));
  return Runs{std::move(profile), std::move(has_stacks)};
}

Status check_result_path(const std::string& path, const std::vector<std::string>& inputs) {
  if (path == "-") return {};
  if (path.empty()) return usage_error("the output needs a file name");
  const std::string hint = "choose another name for the output";
  struct stat output {};
  const bool exists = ::stat(path.c_str(), &output) == 0;
  if (::access(exists ? path.c_str() : std::string(directory_name(path)).c_str(), W_OK) != 0)
    return system_error(errno, "cannot write {}", path).with_hint(hint);
  if (S_ISDIR(output.st_mode)) return system_error(EISDIR, "cannot write {}", path).with_hint(hint);
  if (!S_ISREG(output.st_mode)) return {};
  for (const std::string& input : inputs) SONDE_TRY(refuse_to_overwrite(input, path));
  if (input_kind(peek_file(path)) == InputKind::kRecording)
    return usage_error("{} is a recording, and would be lost", path).with_hint(hint);
  return refuse_if_being_written(path);
}

Status write_result(const std::string& path, Console& console, const std::function<Status(Output&)>& write) {
  if (path == "-") return write(console.out());
  ReplacedFile file = SONDE_TRY(ReplacedFile::open(path));
  SONDE_TRY(file.fill(write, console));
  if (!is_stream(path)) console.note(fmt::format("wrote {} ({})", file.path(), format_size(file.size())));
  return {};
}

}  // namespace sonde::cmd
