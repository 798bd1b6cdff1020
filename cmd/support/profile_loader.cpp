#include "support/profile_loader.h"

#include <optional>
#include <span>

#include "sonde/base/input.h"
#include "sonde/base/input_folder.h"
#include "sonde/export/folded.h"
#include "sonde/profile/sort_keys.h"
#include "sonde/timeline/import.h"

namespace sonde::cmd {
namespace {

using Takes = ProfileLoader::Takes;

Status check_periods_agree(const profile::Profile& first, const profile::Profile& second) {
  for (const profile::Event& ours : first.events())
    for (const profile::Event& theirs : second.events())
      if (ours.has_periods != theirs.has_periods && ours.key() == theirs.key())
        return fail("only one of {} and {} has periods for {}, so their weights are on different scales",
                    first.sources()[0].name, second.sources()[0].name, ours.name)
            .with_hint("print the text with 'perf script -F +period'");
  return {};
}

class Loading {
 public:
  Loading(const ProfileLoader& loader, size_t file_count)
      : loader_(loader), options_(loader.options), is_sole_(file_count == 1) {}

  Status add(const std::string& path) {
    return add_named(path, [&] { return read(path); });
  }

  Status add_profiles(const std::vector<std::string>& paths, const agent::Selection& selection) {
    return add_named(paths.size() == 1 ? paths[0] : "the profiles", [&] { return read_profiles(paths, selection); });
  }

  profile::Profile& merged() {
    if (!merged_) merged_.emplace(loader_.keep(nullptr));
    return *merged_;
  }

 private:
  Status add_named(const std::string& path, const std::function<Status()>& read_it) {
    const size_t first_notice = merged_ ? merged_->notices().size() : 0;
    const size_t first_bucket = merged_ ? merged_->buckets().size() : 0;
    lacks_stacks_ = false;
    SONDE_TRY(read_it());
    if (lacks_stacks_ && loader_.on_stackless) loader_.on_stackless(path);
    if (is_sole_) return {};
    if (merged().buckets().size() == first_bucket) merged().notices().push_back({"it adds no samples"});
    for (Notice& notice : std::span(merged().notices()).subspan(first_notice))
      if (!notice.message.starts_with(path)) notice.message.insert(0, path + ": ");
    return {};
  }

  Status read_profiles(const std::vector<std::string>& paths, const agent::Selection& selection) {
    if (!options_.time_ranges.empty())
      return usage_error("--time needs a recording, which {} is not", paths[0]).with_hint("use --since and --until");
    profile::ProfileOptions keep = loader_.keep(nullptr);
    keep.inlined = keep.stacks && options_.inlined.value_or(true);
    // A fleet's threads would each have a copy of every stack.
    if (loader_.for_graphs) keep.threads = false;
    importers::PprofProfile read = SONDE_TRY(agent::read_profiles(paths, selection, keep, options_.replay));
    if (options_.names_symbol_files())
      read.profile.notices().push_back(
          {"the names in a profile stay as they are, whatever the options on symbols say"});
    if (loader_.on_profiles) loader_.on_profiles(read);
    return merge(std::move(read.profile));
  }

  Status read(const std::string& path) {
    if (is_recording_in_parts(path)) return add_recording(SONDE_TRY(options_.open(path)), path);
    SONDE_TRY(options_.refuse_selection(path));
    Input input = SONDE_TRY(open(path));
    const bool takes_text = loader_.takes != Takes::kRecordings && input.kind == InputKind::kText;
    if (takes_text && timeline::is_script_text(input.bytes)) {
      SONDE_TRY(add_script(input));
    } else if (loader_.takes == Takes::kFoldedText && timeline::looks_like_trace(input.bytes)) {
      return fail("{} is a kernel trace, and has no samples", input.name)
          .with_hint("'sonde convert --to timeline' shows it");
    } else if (loader_.takes == Takes::kFoldedText && is_text(input.kind)) {
      SONDE_TRY(add_folded(input));
    } else {
      const std::string name = input.name;
      return add_recording(SONDE_TRY(options_.open(std::move(input))), name);
    }
    if (input.compression_cut_short) merged().notices().push_back(cut_short_notice(input.name));
    if (options_.names_symbol_files())
      merged().notices().push_back(
          {fmt::format("{} is text, so its names stay as they are, whatever the options on symbols say", input.name)});
    return {};
  }

  Result<Input> open(const std::string& path) const {
    if (loader_.takes == Takes::kRecordings) return open_input(path);
    if (loader_.takes == Takes::kFoldedText) return open_input(path, Readable::kAnything);
    return open_input(path, Readable::kAnything, timeline::is_script_text);
  }

  Status add_recording(std::unique_ptr<replay::Recording> recording, const std::string& name) {
    const profile::ProfileOptions keep = loader_.keep(&recording->replay());
    SONDE_TRY(profile::refuse_label_keys(keep));
    SONDE_TRY(merge(SONDE_TRY(options_.load(*recording, keep, name))));
    if (loader_.on_recording) loader_.on_recording(std::move(recording));
    return {};
  }

  Status add_script(const Input& input) {
    if (options_.replay.wall_clock) return usage_error("{} is text, and --wall needs a recording", input.name);
    profile::ProfileOptions keep = loader_.keep(nullptr);
    if (keep.shaping.is_needed() || !options_.replay.switch_on.empty() || !options_.replay.switch_off.empty())
      return usage_error("{} is text, and those sort keys or options need a recording", input.name);
    keep.inlined = keep.stacks && options_.inlined.value_or(true);
    importers::ScriptProfile script =
        SONDE_TRY(importers::count_script(input.bytes, input.name, keep, options_.replay, options_.time_ranges));
    if (loader_.on_script) loader_.on_script(script);
    return merge(std::move(script.profile));
  }

  Status add_folded(const Input& input) {
    using exporters::Count;
    if (options_.has_filters() || options_.replay.wall_clock || options_.replay.max_stack != SIZE_MAX)
      return usage_error("{} is text, and filters, --max-stack and --wall need a recording", input.name)
          .with_hint("choose lines of folded stacks with grep");
    if (!exporters::is_differential(input.bytes)) return exporters::add_folded(input.bytes, input.name, merged());
    if (loader_.compares && is_sole_) {
      SONDE_TRY(exporters::add_folded(input.bytes, input.name + " (before)", merged(), Count::kBefore));
      return exporters::add_folded(input.bytes, input.name + " (after)", merged(), Count::kAfter);
    }
    merged().notices().push_back(
        {fmt::format("{} is a differential profile, with two counts on each line, and only the second is used",
                     input.name),
         "'sonde flamegraph' and 'sonde diff' compare the two, given that file alone"});
    return exporters::add_folded(input.bytes, input.name, merged(), Count::kAfter);
  }

  Status merge(profile::Profile profile) {
    lacks_stacks_ = std::ranges::none_of(profile.events(), &profile::Event::has_stacks);
    if (loader_.unites_core_types) profile.unite_core_types();
    if (is_sole_ && !loader_.for_graphs) {
      merged_ = std::move(profile);
      return {};
    }
    if (loader_.for_graphs) profile.stack_lone_leaves();
    if (!merged_) merged_.emplace(profile.options());
    SONDE_TRY(check_periods_agree(*merged_, profile));
    merged_->merge(std::move(profile));
    return {};
  }

  const ProfileLoader& loader_;
  const InputOptions& options_;
  const bool is_sole_;
  bool lacks_stacks_ = false;  // the input that was read last
  std::optional<profile::Profile> merged_;
};

}  // namespace

bool names_core_type(const std::vector<std::string>& events) {
  return std::ranges::any_of(events,
                             [](const std::string& name) { return profile::Event{name}.on_core().has_value(); });
}

Result<profile::Profile> ProfileLoader::load(const std::vector<std::string>& files) const {
  std::vector<bool> is_profile;
  std::vector<std::string> united;
  for (const std::string& path : files) {
    is_profile.push_back(is_agent_input(path) || agent::is_pprof_file(path));
    if (is_profile.back() && !selection_of) united.push_back(path);
  }
  Loading loading(*this, united.empty() ? files.size() : files.size() - united.size() + 1);
  if (!united.empty()) SONDE_TRY(loading.add_profiles(united, options.selection));
  for (size_t file = 0; file < files.size(); ++file) {
    if (!is_profile[file])
      SONDE_TRY(loading.add(files[file]));
    else if (selection_of)
      SONDE_TRY(loading.add_profiles({files[file]}, selection_of(file)));
  }
  return std::move(loading.merged());
}

}  // namespace sonde::cmd
