#include "sonde/capture/target.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include <sys/stat.h>
#include "sonde/base/file.h"
#include "sonde/base/process.h"
#include "sonde/base/text.h"

namespace sonde::capture {
namespace {

// Processes come and go while /proc is read, so a folder that cannot be listed counts as empty.
std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  const auto names = list_directory(folder);
  if (!names) return numbers;
  for (const std::string& name : *names)
    if (const auto number = parse_integer<int>(name)) numbers.push_back(*number);
  return numbers;
}

void add_threads_of(int pid, std::vector<Thread>& threads) {
  for (const int tid : numbered_entries(fmt::format("/proc/{}/task", pid))) threads.push_back({pid, tid});
}

Result<int> process_of(int tid, std::string_view what) {
  const auto pid = parse_integer<int>(status_field(tid, "Tgid"));
  if (!pid) return fail("there is no {} {}", what, tid).with_hint("check the id with 'ps -eL'; it may have exited");
  return *pid;
}

bool is_running(int tid) {
  const std::string state = status_field(tid, "State");
  return !state.empty() && state[0] != 'Z' && state[0] != 'X';
}

}  // namespace

std::string status_field(int tid, std::string_view field) {
  const auto status = read_file(fmt::format("/proc/{}/status", tid));
  if (!status) return "";
  for (std::string_view line : split(*status, '\n'))
    if (take_until(line, ':') == field) return std::string(trim(line));
  return "";
}

Result<std::vector<Thread>> list_threads(const Target& target) {
  std::vector<Thread> threads;
  if (target.child > 0) threads.push_back({target.child, target.child});
  for (const int pid : target.pids) add_threads_of(SONDE_TRY(process_of(pid, "process")), threads);
  if (target.descendants)
    for (const int pid : with_descendants(target.pids)) add_threads_of(pid, threads);
  for (const int tid : target.tids) threads.push_back({SONDE_TRY(process_of(tid, "thread")), tid});
  if (target.uid || target.every_thread || target.system_wide()) {
    const std::string owner = fmt::format("{}\t", target.uid.value_or(0));
    for (const int pid : numbered_entries("/proc"))
      if (!target.uid || status_field(pid, "Uid").starts_with(owner)) add_threads_of(pid, threads);
    if (target.uid && threads.empty()) return fail("user {} has no processes", *target.uid);
  }
  std::sort(threads.begin(), threads.end());
  threads.erase(std::unique(threads.begin(), threads.end()), threads.end());
  return threads;
}

std::vector<Notice> notices_of_target(const Target& target) {
  return target.descendants || !target.inherit ? std::vector<Notice>() : descendants_left_out(target.pids);
}

bool is_alive(const Target& target) {
  if (target.pids.empty() && target.tids.empty()) return true;
  // A main thread that has exited stays as a zombie while the others run.
  const auto process_runs = [](int pid) {
    return is_running(pid) || parse_integer<int>(status_field(pid, "Threads")).value_or(0) > 1;
  };
  return std::any_of(target.pids.begin(), target.pids.end(), process_runs) ||
         std::any_of(target.tids.begin(), target.tids.end(), is_running);
}

Result<uid_t> parse_user(std::string_view text) {
  if (const auto number = parse_integer<uid_t>(text)) return *number;
#ifdef SONDE_STATIC
  // getpwnam needs the C library's plug-ins.
  const std::string users = SONDE_TRY(read_file("/etc/passwd"));
  for (std::string_view line : split(users, '\n')) {
    if (take_until(line, ':') != text) continue;
    take_until(line, ':');
    if (const auto number = parse_integer<uid_t>(take_until(line, ':'))) return *number;
  }
#else
  if (const passwd* user = ::getpwnam(std::string(text).c_str())) return user->pw_uid;
#endif
  return usage_error("there is no user '{}'", text).with_hint("give a login name or a numeric id");
}

Result<std::string> cgroup_folder(const std::string& name) {
  const std::string mounts = SONDE_TRY(read_file("/proc/self/mounts"));
  std::string root;
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    enum { kDevice, kFolder, kType, kOptions, kFieldsNeeded };
    if (fields.size() < kFieldsNeeded) continue;
    if (fields[kType] == "cgroup2" && root.empty()) root = fields[kFolder];
    if (fields[kType] == "cgroup" && fields[kOptions].find("perf_event") != std::string_view::npos)
      root = fields[kFolder];
  }
  if (root.empty()) return fail("no cgroup file system is mounted").with_hint("mount -t cgroup2 none /sys/fs/cgroup");
  std::string folder = name.starts_with(root + '/') ? name : root + '/' + name;
  if (!path_exists(folder + "/cgroup.procs"))
    return fail("there is no cgroup '{}'", name).with_hint(fmt::format("give a folder below {}", root));
  return folder;
}

Result<std::map<std::string, uint64_t>> list_cgroups() {
  const std::string root = SONDE_TRY(cgroup_folder(""));
  std::map<std::string, uint64_t> ids;
  std::vector<std::string> waiting = {""};
  while (!waiting.empty()) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    struct stat info {};
    if (::stat((root + path).c_str(), &info) != 0 || !S_ISDIR(info.st_mode)) continue;
    ids[path.empty() ? "/" : path] = info.st_ino;
    // One that has just been removed has no children.
    for (const std::string& name : list_directory(root + path).value_or({}))
      waiting.push_back(fmt::format("{}/{}", path, name));
  }
  return ids;
}

}  // namespace sonde::capture
