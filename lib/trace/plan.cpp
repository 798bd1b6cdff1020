// From trace's options to what the kernel's program is told.
#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/capture/probe_syntax.h"
#include "sonde/trace/trace.h"

namespace sonde::trace {
namespace {

template <size_t Room>
Status copy_ids(const std::vector<int>& ids, std::string_view option, int32_t (&list)[Room], uint32_t& count) {
  if (ids.size() > Room) return usage_error("{} takes at most {} ids", option, Room);
  std::ranges::copy(ids, list);
  count = ids.size();
  return {};
}

CallPlan plan_of(const Signature& signature, bool is_wanted) {
  CallPlan plan{is_wanted, static_cast<uint8_t>(signature.role)};
  for (size_t index = 0; index < signature.parameters.size(); ++index)
    plan.details[index] = signature.parameters[index].detail;
  plan.details[kCallResult] = signature.result.detail;
  for (size_t index = 0; index < kCallValues; ++index)
    if (plan.details[index] != kNoDetail) plan.values_to_visit = index + 1;
  return plan;
}

// The kernel's table knows nothing of CPUs, cgroups or a delay.
bool can_count_in_kernel(const record::RecorderOptions& recorder) {
  return recorder.target.target.cpus.empty() && recorder.events.cgroups.empty() && recorder.delay_nanos == 0;
}

// The commas between an event's slashes or braces are its own, as are those in a probe's C++ name.
size_t item_size(std::string_view list) {
  if (capture::is_probe_event(trim(list))) return capture::find_outside_names(list, ",");
  const bool may_have_terms = list.find('/') < list.find(':');
  int depth = 0;
  bool in_terms = false;
  size_t end = 0;
  for (; end < list.size() && (list[end] != ',' || depth > 0 || in_terms); ++end) {
    depth += (list[end] == '{') - (list[end] == '}');
    in_terms ^= may_have_terms && list[end] == '/';
  }
  return end;
}

}  // namespace

void TraceOptions::add_selection(std::string_view list) {
  while (!list.empty()) {
    const size_t size = item_size(list);
    const std::string item(trim(list.substr(0, size)));
    list.remove_prefix(std::min(size + 1, list.size()));
    if (item.find_first_of(":/{-") != std::string::npos)
      recorder.events.requests.push_back({item});
    else if (!item.empty())
      calls.push_back(item);
  }
}

Result<CallSettings> plan_calls(const TraceOptions& options, const CallTable& table) {
  const capture::Target& target = options.recorder.target.target;
  if (!target.tids.empty() && !target.pids.empty()) return usage_error("-p and -t exclude each other");
  CallSettings settings{.least_duration = options.least_duration,
                        .shows = options.shows,
                        .only_failures = options.only_failures,
                        .counts = options.summarises,
                        .counts_in_kernel = options.summarises && can_count_in_kernel(options.recorder)};
  SONDE_TRY(copy_ids(target.tids, "-t", settings.threads, settings.thread_count));
  SONDE_TRY(copy_ids(options.ignored_pids, "--filter-pids", settings.ignored, settings.ignored_count));
  const std::vector<bool> chosen = SONDE_TRY(table.select(options.calls));
  for (uint32_t id = 0; id < kCallIds; ++id) settings.plans[id] = plan_of(table[id], chosen[id]);
  return settings;
}

}  // namespace sonde::trace
