#include "support/profile_input.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <span>

#include "sonde/base/input.h"
#include "sonde/base/text.h"
#include "sonde/export/folded.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/timeline/import.h"

namespace sonde::cmd {
namespace {

bool has_filters(const InputOptions& options) {
  const replay::Filter& filter = options.replay.filter;
  return filter.selects_moments() || filter.selects_threads() || filter.selects_functions() ||
         !options.time_ranges.empty();
}

Status add_folded_input(const InputOptions& options, const Input& input, profile::Profile& merged) {
  if (has_filters(options) || options.replay.wall_clock || options.replay.max_stack != SIZE_MAX)
    return usage_error("{} is text, and filters, --max-stack and --wall need a recording", input.name)
        .with_hint("choose lines of folded stacks with grep");
  return exporters::add_folded(input.bytes, input.name, merged);
}

Status add_input(const ProfileInput& from, const std::string& path, const profile::ProfileOptions& keep,
                 profile::Profile& merged) {
  Input input = SONDE_TRY(open_input(path, from.accepts_folded ? Readable::kAnything : Readable::kRecordings));
  const std::string name = input.name;
  if (timeline::looks_like_trace(input.bytes))
    return fail("{} is a kernel trace, and has no samples", name).with_hint("'sonde convert --to timeline' shows it");
  if (from.accepts_folded && is_text(input.kind)) return add_folded_input(from.options, input, merged);
  const auto recording = SONDE_TRY(from.options.open(std::move(input)));
  profile::Profile profile = SONDE_TRY(from.options.load(*recording, keep, name));
  profile.stack_lone_leaves();
  merged.merge(std::move(profile));
  return {};
}

}  // namespace

void ProfileInput::declare(OptionTable& table) {
  table.list({'i', "input", "FILE", "a recording, a bundle or folded stacks; repeat it to merge (default: perf.data)"},
             paths);
  options.declare_symbols(table);
  options.declare_filters(table);
  options.declare_wall(table);
}

std::vector<std::string> ProfileInput::chosen_paths() const {
  return paths.empty() ? std::vector{options.chosen_path()} : paths;
}

Result<profile::Profile> ProfileInput::load(const std::vector<std::string>& files, const profile::ProfileOptions& keep,
                                            const Console& console) const {
  profile::Profile merged(keep);
  for (const std::string& path : files) {
    const size_t first_notice = merged.notices().size();
    const size_t first_bucket = merged.buckets().size();
    SONDE_TRY(add_input(*this, path, keep, merged));
    if (files.size() == 1) break;
    if (merged.buckets().size() == first_bucket) merged.notices().push_back({"it adds no samples"});
    for (Notice& notice : std::span(merged.notices()).subspan(first_notice))
      if (!notice.message.starts_with(path)) notice.message.insert(0, path + ": ");
  }
  replay::print_notices(console, merged.notices());
  if (!merged.buckets().empty()) return merged;
  if (has_filters(options)) return fail("no samples pass the filters").with_hint("'sonde report' shows what there is");
  return fail("there are no samples in {}", join(files, ", ")).with_hint("record for longer, or at a higher rate (-F)");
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
  return {};
}

Status write_result(const std::string& path, Console& console, const std::function<Status(Output&)>& write) {
  if (path == "-") return write(console.out());
  Output out = SONDE_TRY(Output::create(path));
  SONDE_TRY(write(out));
  SONDE_TRY(out.flush());
  struct stat info {};
  if (::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode))
    console.note(fmt::format("wrote {} ({})", path, format_size(info.st_size)));
  return {};
}

}  // namespace sonde::cmd
