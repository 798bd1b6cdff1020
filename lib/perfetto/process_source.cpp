#include "sonde/perfetto/process_source.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/timeline/capture.h"
#include "sonde/timeline/fields.h"

namespace sonde::perfetto {
namespace {

// A process may exit at any moment, and then its files read as empty.
std::string process_file(int32_t pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::vector<int> ids_in(const std::string& folder) {
  std::vector<int> ids;
  for (const std::string& name : list_directory(folder).value_or({}))
    if (const auto id = parse_integer<int>(name)) ids.push_back(*id);
  return ids;
}

int64_t status_number(std::string_view status, std::string_view key, int64_t otherwise) {
  const std::string_view value = timeline::status_value(status, key);
  return parse_integer<int64_t>(value.substr(0, value.find_first_of(" \t"))).value_or(otherwise);
}

}  // namespace

std::vector<std::string> command_line_of(int32_t pid) {
  constexpr size_t kLongest = 4096;
  const std::string text = process_file(pid, "cmdline").substr(0, kLongest);
  const auto words = split(text, '\0');
  return {words.begin(), words.end()};
}

void ProcessSource::describe(const std::set<int32_t>& tids, uint64_t time) {
  constexpr size_t kTasksPerPacket = 32;
  std::vector<TaskEntry> entries;
  std::vector<int32_t> waiting(tids.begin(), tids.end());
  directory_.refresh();
  for (size_t next = 0; next < waiting.size(); ++next) {
    const int32_t tid = waiting[next];
    const timeline::Task task = directory_.find(tid);
    if (task.tgid == 0) continue;
    if (names_.try_emplace(task.tgid).second && !tids.contains(task.tgid)) waiting.push_back(task.tgid);
    TaskEntry& entry = entries.emplace_back(TaskEntry{tid, task.tgid, config_.thread_names ? task.name : ""});
    if (tid == task.tgid) {
      const std::string status = process_file(tid, "status");
      entry.parent = static_cast<int32_t>(status_number(status, "PPid", -1));
      entry.uid = static_cast<int32_t>(status_number(status, "Uid", -1));
      entry.command_line = command_line_of(tid);
      if (entry.command_line.empty()) entry.command_line = {task.name.empty() ? names_[tid] : task.name};
    }
    if (entries.size() == kTasksPerPacket) {
      store_.add(config_.buffer, process_tree_packet(time, entries));
      entries.clear();
    }
  }
  store_.add(config_.buffer, process_tree_packet(time, entries));
}

void ProcessSource::describe_all() {
  std::set<int32_t> tids;
  for (const int pid : ids_in("/proc"))
    for (const int tid : ids_in(fmt::format("/proc/{}/task", pid))) tids.insert(tid);
  describe(tids, timeline::boot_nanos());
}

void ProcessSource::start() {
  if (config_.scan_at_start) describe_all();
}

void ProcessSource::notice(int32_t tid, std::string_view name, uint64_t time) {
  if (tid == 0 || !config_.on_demand) return;
  const auto [known, is_new] = names_.try_emplace(tid, name);
  if (!is_new && (name.empty() || known->second == name)) return;
  known->second = name;
  noticed_.insert(tid);
  noticed_at_ = std::max(noticed_at_, time);
}

void ProcessSource::observe(const timeline::Event& event) {
  const auto change = timeline::read_switch(event);
  notice(event.tid, change ? change->prev_name : "", event.time);
  if (change) notice(change->next_tid, change->next_name, event.time);
}

void ProcessSource::describe_noticed() {
  if (noticed_.empty()) return;
  describe(noticed_, noticed_at_);
  noticed_.clear();
}

// Empty for a kernel thread, and for a process that has gone.
ProcessSource::MemoryValues ProcessSource::memory_of(int32_t pid) {
  using Field = proto::ProcessMemory;
  constexpr std::pair<Field, std::string_view> kSizes[] = {
      {Field::kVmSize, "VmSize"},   {Field::kVmRss, "VmRSS"},          {Field::kRssAnon, "RssAnon"},
      {Field::kRssFile, "RssFile"}, {Field::kRssShmem, "RssShmem"},    {Field::kVmSwap, "VmSwap"},
      {Field::kVmLocked, "VmLck"},  {Field::kVmHighWaterMark, "VmHWM"}};
  const std::string status = process_file(pid, "status");
  if (status_number(status, "VmSize", 0) == 0) return {};
  MemoryValues values;
  for (const auto& [field, key] : kSizes) values.emplace_back(field, status_number(status, key, 0));
  const std::string adjustment = process_file(pid, "oom_score_adj");
  values.emplace_back(Field::kOomScoreAdjustment, parse_integer<int64_t>(trim(adjustment)).value_or(0));
  return values;
}

// Perfetto carries a value forward, so only changes are written, unless what it would carry has been overwritten.
void ProcessSource::poll_memory() {
  const uint64_t now = timeline::boot_nanos();
  if (store_.has_overwritten(config_.buffer)) last_memory_.clear();
  absl::flat_hash_map<int32_t, MemoryValues> current;
  std::string chunk = single_packet<proto::ProcessStats>(now, proto::TracePacket::kProcessStats, [&](auto& stats) {
    for (const int pid : ids_in("/proc")) {
      const MemoryValues values = memory_of(pid);
      if (values.empty()) continue;
      current[pid] = values;
      if (last_memory_[pid] == values) continue;
      notice(pid, "", now);
      Builder<proto::ProcessMemory> process(stats, proto::ProcessStats::kProcesses);
      process.add_int32(proto::ProcessMemory::kPid, pid);
      for (const auto& [field, value] : values) process.add_int64(field, value);
    }
  });
  last_memory_ = std::move(current);
  describe_noticed();
  store_.add(config_.buffer, std::move(chunk));
}

void ProcessSource::finish() {
  describe_noticed();
  if (store_.has_overwritten(config_.buffer)) describe_all();
}

}  // namespace sonde::perfetto
