#include "sonde/timeline/task_directory.h"

#include "sonde/base/text.h"
#include "sonde/tracefs/session.h"

namespace sonde::timeline {
namespace {

// A file of lines "TID VALUE". Older kernels lack saved_tgids, and their tasks are then simply not known by process.
absl::flat_hash_map<int32_t, std::string> values_by_tid(const tracefs::Tracefs& tracefs, std::string_view file) {
  tracefs::TracingData data;
  if (const auto text = tracefs.read(file)) data.add_task_names(*text);
  return std::move(data.task_names);
}

absl::flat_hash_map<int32_t, Task> read_saved_tasks(const tracefs::Tracefs& tracefs) {
  absl::flat_hash_map<int32_t, Task> tasks;
  for (const auto& [tid, name] : values_by_tid(tracefs, "saved_cmdlines")) tasks[tid].name = name;
  for (const auto& [tid, tgid] : values_by_tid(tracefs, "saved_tgids"))
    tasks[tid].tgid = parse_integer<int32_t>(tgid).value_or(0);
  return tasks;
}

}  // namespace

std::string_view status_value(std::string_view status, std::string_view key) {
  while (!status.empty())
    if (std::string_view line = take_until(status, '\n'); take_until(line, ':') == key) return trim(line);
  return {};
}

TaskDirectory::TaskDirectory(std::optional<tracefs::Tracefs> tracefs)
    : tracefs_(std::move(tracefs)), proc_has_kernels_ids_(!tracefs_ || tracefs::check_pid_namespace().ok()) {}

Task TaskDirectory::find(int32_t tid) {
  if (proc_has_kernels_ids_)
    if (const auto status = read_file(fmt::format("/proc/{}/status", tid)))
      return {std::string(status_value(*status, "Name")),
              parse_integer<int32_t>(status_value(*status, "Tgid")).value_or(0)};
  if (!tracefs_) return {};
  if (!saved_) saved_ = read_saved_tasks(*tracefs_);
  const auto found = saved_->find(tid);
  return found == saved_->end() ? Task() : found->second;
}

}  // namespace sonde::timeline
