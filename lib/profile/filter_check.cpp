#include "sonde/profile/filter_check.h"

#include <algorithm>
#include <set>

#include "sonde/base/text.h"
#include "sonde/symbols/object.h"

namespace sonde::profile {
namespace {

using PresentNames = std::set<std::string>;

void note_unmatched(std::string_view option, const std::vector<std::string>& wanted, const PresentNames& present,
                    std::vector<Notice>& notices) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> missing;
  for (const std::string& name : wanted)
    if (!present.contains(name)) missing.push_back(name);
  if (missing.empty()) return;
  const std::string more = missing.size() > kMostNamed ? fmt::format(" and {} more", missing.size() - kMostNamed) : "";
  missing.resize(std::min(missing.size(), kMostNamed));
  const bool is_number = parse_integer<int>(missing[0]).has_value();
  notices.push_back({fmt::format("nothing in the result matches {} '{}'{}", option, join(missing, "', '"), more),
                     is_number ? "" : suggest(missing[0], {present.begin(), present.end()})});
  notices.back().is_beyond_perf = true;
}

std::vector<std::string> ids_as_names(const std::vector<int>& ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const int id : ids) names.push_back(std::to_string(id));
  return names;
}

void check_threads(const Profile& profile, const replay::Filter& filter, std::vector<Notice>& notices) {
  PresentNames comms, pids, tids;
  for (const Context& context : profile.contexts()) {
    comms.insert(profile.text(context.comm));
    pids.insert(std::to_string(context.pid));
    tids.insert(std::to_string(context.tid));
  }
  note_unmatched("--comms", filter.comms, comms, notices);
  if (!profile.options().threads) return;
  note_unmatched("--pid", ids_as_names(filter.pids), pids, notices);
  note_unmatched("--tid", ids_as_names(filter.tids), tids, notices);
}

// By function.
std::vector<bool> functions_in_use(const Profile& profile, bool with_callers) {
  const replay::Frames& frames = profile.frames();
  std::vector<bool> used(frames.function_count());
  for (const Bucket& bucket : profile.buckets()) used[frames[bucket.leaf].function] = true;
  for (StackId stack = 1; with_callers && stack < profile.stacks().size(); ++stack)
    used[frames[profile.stacks().frame(stack)].function] = true;
  return used;
}

// Returns, by function, whether it is in use and passes.
std::vector<bool> check_functions(const Profile& profile, const replay::Filter& filter, bool with_callers,
                                  std::vector<Notice>& notices) {
  std::vector<bool> passes = functions_in_use(profile, with_callers);
  if (!filter.selects_functions()) return passes;
  PresentNames objects, symbols;
  for (replay::FunctionId id = 0; id < passes.size(); ++id) {
    if (!passes[id]) continue;
    const replay::Function& function = profile.frames().function(id);
    objects.insert(function.object->name());
    objects.insert(function.object->path());
    if (!filter.symbols.empty()) symbols.insert(function.name);
    passes[id] = filter.admits_function(function);
  }
  note_unmatched("--dsos", filter.objects, objects, notices);
  note_unmatched("--symbols", filter.symbols, symbols, notices);
  return passes;
}

}  // namespace

Notice no_sample_passes() {
  return {.message = "no sample passes the filters",
          .hint = "'sonde report' without them shows what there is",
          .is_beyond_perf = true};
}

std::vector<Notice> unmatched_filters(const Profile& profile, const replay::Filter& filter, bool with_callers) {
  std::vector<Notice> notices;
  if (profile.buckets().empty() || (!filter.selects_threads() && !filter.selects_functions())) return notices;
  check_threads(profile, filter, notices);
  const std::vector<bool> function_passes = check_functions(profile, filter, with_callers, notices);

  const auto frame_passes = [&](replay::FrameId frame) { return function_passes[profile.frames()[frame].function]; };
  const StackTable& stacks = profile.stacks();
  std::vector<bool> stack_passes(stacks.size());
  for (StackId stack = 1; with_callers && stack < stacks.size(); ++stack)
    stack_passes[stack] = stack_passes[stacks.parent(stack)] || frame_passes(stacks.frame(stack));
  // A profile that does not keep them was filtered as it was read.
  const bool ids_were_applied = !profile.options().threads && (!filter.pids.empty() || !filter.tids.empty());
  const auto bucket_passes = [&](const Bucket& bucket) {
    const Context& context = profile.context_of(bucket);
    const bool thread_passes =
        ids_were_applied || filter.admits_thread(context.pid, context.tid, profile.text(context.comm));
    return thread_passes && (frame_passes(bucket.leaf) || stack_passes[bucket.stack]);
  };
  if (std::none_of(profile.buckets().begin(), profile.buckets().end(), bucket_passes))
    notices.push_back(no_sample_passes());
  return notices;
}

}  // namespace sonde::profile
