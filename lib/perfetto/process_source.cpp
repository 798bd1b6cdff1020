#include "process_source.h"

#include "sonde/base/text.h"

namespace sonde::perfetto {
namespace {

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
  const std::string text = read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("").substr(0, kLongest);
  const auto words = split(text, '\0');
  return {words.begin(), words.end()};
}

void ProcessSource::describe(const std::set<int32_t>& tids, uint64_t time) {
  constexpr size_t kTasksPerPacket = 32;
  std::vector<timeline::TaskEntry> entries;
  std::vector<int32_t> waiting(tids.begin(), tids.end());
  directory_.refresh();
  for (size_t next = 0; next < waiting.size(); ++next) {
    const int32_t tid = waiting[next];
    const timeline::Task task = directory_.find(tid);
    if (task.tgid == 0) continue;
    if (names_.try_emplace(task.tgid).second && !tids.contains(task.tgid)) waiting.push_back(task.tgid);
    timeline::TaskEntry& entry =
        entries.emplace_back(timeline::TaskEntry{tid, task.tgid, config_.thread_names ? task.name : ""});
    if (tid == task.tgid) {
      const std::string status = read_file(fmt::format("/proc/{}/status", tid)).value_or("");
      entry.parent = static_cast<int32_t>(status_number(status, "PPid", -1));
      entry.uid = static_cast<int32_t>(status_number(status, "Uid", -1));
      entry.command_line = command_line_of(tid);
      if (entry.command_line.empty()) entry.command_line = {task.name.empty() ? names_[tid] : task.name};
    }
    if (entries.size() == kTasksPerPacket)
      store_.add(config_.buffer, timeline::process_tree_packet(time, std::exchange(entries, {})));
  }
  store_.add(config_.buffer, timeline::process_tree_packet(time, entries));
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

void ProcessSource::describe_noticed() {
  if (!noticed_.empty()) describe(std::exchange(noticed_, {}), noticed_at_);
}

void ProcessSource::poll_memory() {
  // In the order of ProcessStats.Process's fields, from 2; the out-of-memory score follows them.
  constexpr std::string_view kSizes[] = {"VmSize",   "VmRSS",  "RssAnon", "RssFile",
                                         "RssShmem", "VmSwap", "VmLck",   "VmHWM"};
  const uint64_t now = timeline::boot_nanos();
  // Perfetto carries a value forward, so only changes are written, unless what it would carry has been overwritten.
  auto previous = std::exchange(last_memory_, {});
  if (store_.has_overwritten(config_.buffer)) previous.clear();
  std::string chunk;
  {
    timeline::Packet packet(chunk, now);
    timeline::Proto stats = packet.message(timeline::packet::kProcessStats);
    for (const int pid : ids_in("/proc")) {
      const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
      if (status_number(status, kSizes[0], 0) == 0) continue;
      std::vector<int64_t>& values = last_memory_[pid];
      for (const std::string_view key : kSizes) values.push_back(status_number(status, key, 0));
      values.push_back(
          parse_integer<int64_t>(read_trimmed(fmt::format("/proc/{}/oom_score_adj", pid)).value_or("")).value_or(0));
      if (previous[pid] == values) continue;
      notice(pid, "", now);
      timeline::Proto process(stats, 1);
      process.add_int32(1, pid);
      for (uint32_t i = 0; i < values.size(); ++i) process.add_int64(i + 2, values[i]);
    }
  }
  describe_noticed();
  store_.add(config_.buffer, std::move(chunk));
}

void ProcessSource::finish() {
  describe_noticed();
  if (store_.has_overwritten(config_.buffer)) describe_all();
}

}  // namespace sonde::perfetto
